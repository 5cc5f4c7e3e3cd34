"""Training state on disk, so that an interrupted run goes on to the same model."""

import json
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from honor.files import replacing


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    key: str
    """Names the data and every option. State saved under another key is not used."""

    def of(self, part: str) -> "Checkpoint":
        """For one of several networks that are trained in turn."""
        return Checkpoint(self.path.with_name(f"{self.path.name}-{part}"), self.key)

    def remove(self, parts: Iterable[str]) -> None:
        for checkpoint in self, *map(self.of, parts):
            checkpoint.path.unlink(missing_ok=True)

    def save(
        self, network: torch.nn.Module, optimizer: torch.optim.Optimizer, state: Mapping[str, Any]
    ) -> None:
        """Each value of `state` is an array, or what JSON can hold."""
        arrays: dict[str, Any] = {
            f"network/{name}": value.numpy() for name, value in network.state_dict().items()
        }
        arrays |= {f"state/{k}": v for k, v in state.items() if isinstance(v, np.ndarray)}
        state = {name: value for name, value in state.items() if f"state/{name}" not in arrays}
        for index, moments in optimizer.state_dict()["state"].items():
            arrays |= {f"adam/{index}/{name}": value.numpy() for name, value in moments.items()}
        with replacing(self.path) as draft, draft.open("wb") as file:
            np.savez(file, key=self.key, state=json.dumps(state), **arrays)

    def restore(
        self, network: torch.nn.Module, optimizer: torch.optim.Optimizer
    ) -> dict[str, Any] | None:
        """Load what `save` stored and return its state, or `None` to start afresh."""
        try:
            with np.load(self.path, allow_pickle=False) as file:
                arrays = dict(file)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            return None
        if arrays.get("key") != self.key:
            return None
        network.load_state_dict(
            {name: torch.from_numpy(arrays[f"network/{name}"]) for name in network.state_dict()}
        )
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for name, value in arrays.items():
            if name.startswith("adam/"):
                _, index, part = name.split("/")
                moments.setdefault(int(index), {})[part] = torch.from_numpy(value)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        state: dict[str, Any] = json.loads(str(arrays["state"]))
        return state | {
            name.removeprefix("state/"): value
            for name, value in arrays.items()
            if name.startswith("state/")
        }

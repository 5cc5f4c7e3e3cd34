"""The folder of models that an operator shadows, promotes and rolls back.

`honor model` writes the choice and the xApp watches it. Whoever may change the model is thus
whoever may write to the pod's volume, and the choice survives a restart.
"""

import hashlib
import os
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from honor.documents import explain, read_limited
from honor.errors import InputError


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Shelved(_Stored):
    policy: str = Field(pattern="^[a-z][a-z0-9-]*$")
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    name: str
    """The file's name when it was given."""

    def __str__(self) -> str:
        return f"{self.name} ({self.policy}, {self.sha256[:12]})"


class Selection(_Stored):
    format: Literal[1] = 1
    revision: int = 0
    promoted: tuple[Shelved, ...] = ()
    """The last one steers. With none, the settings' policy and model do."""
    shadow: Shelved | None = None


class Receipt(_Stored):
    """The xApp's answer to a revision."""

    format: Literal[1] = 1
    revision: int = -1
    promoted_refusal: str | None = None
    shadow_refusal: str | None = None
    steering: str = ""
    """The policy in force then, which A1 may have chosen over the promoted model."""


T = TypeVar("T", bound=_Stored)


class Shelf:
    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"models_dir {folder}: {error.strerror}") from None
        self.folder = folder

    def path(self, model: Shelved) -> Path:
        return self.folder / f"model-{model.sha256[:12]}.onnx"

    def add(self, file: Path, policy: str, name: str) -> Shelved:
        content = file.read_bytes()
        model = Shelved(policy=policy, sha256=hashlib.sha256(content).hexdigest(), name=name)
        self._replace(self.path(model), content)
        return model

    def selection(self) -> Selection:
        return self._read("selection.json", Selection)

    def receipt(self) -> Receipt:
        return self._read("receipt.json", Receipt)

    def select(self, promoted: tuple[Shelved, ...], shadow: Shelved | None) -> Selection:
        revision = max(self.selection().revision, self.receipt().revision) + 1
        selection = Selection(revision=revision, promoted=promoted, shadow=shadow)
        self._replace(self.folder / "selection.json", selection.model_dump_json(indent=2).encode())
        return selection

    def answer(self, receipt: Receipt) -> None:
        self._replace(self.folder / "receipt.json", receipt.model_dump_json(indent=2).encode())

    def discard_unselected(self) -> None:
        selection = self.selection()
        kept = {self.path(model) for model in (*selection.promoted, selection.shadow) if model}
        for path in set(self.folder.glob("model-" + "[0-9a-f]" * 12 + ".onnx")) - kept:
            path.unlink(missing_ok=True)

    def _read(self, name: str, kind: type[T]) -> T:
        path = self.folder / name
        try:
            return kind.model_validate_json(read_limited(path)) if path.exists() else kind()
        except ValidationError as error:
            raise InputError(f"{path}: {explain(error)}") from None

    def _replace(self, path: Path, content: bytes) -> None:
        """A reader, or a restart after a power cut, finds the old file or the new one whole."""
        partial = path.with_suffix(f".{os.getpid()}.part")
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise InputError(f"cannot write {path}: {error.strerror}") from None

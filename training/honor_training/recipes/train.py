"""Train a model from traces, and say whether it should replace the policy that made them."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, get_args

import torch
from threadpoolctl import threadpool_limits

from honor.errors import InputError
from honor.policies.model_file import RadioName, load_model
from honor_training.datasets.dataset import Dataset, load
from honor_training.evaluation.qos import PROXY, QosLimits, delivery_source
from honor_training.evaluation.verdict import Advice, Verdict, judge
from honor_training.recipes.checkpoint import Checkpoint
from honor_training.recipes.export import write_with_verdict
from honor_training.recipes.job import Job

RECIPES = {
    "honor": "honor_training.recipes.honor.recipe",
    "honor-paper": "honor_training.recipes.paper.recipe",
}


@dataclass(frozen=True)
class Training:
    model: Path
    """`out`, unless a model that must not replace that file was written beside it."""
    steps: int
    coverage: dict[str, Any]
    notes: list[str]
    verdict: Verdict | None
    """None for `honor-paper`: its state holds what its own choices cause, which no log tells."""


def train(
    paths: Sequence[Path],
    out: Path,
    recipe: str = "honor",
    steps: int | None = None,
    seed: int = 0,
    limits: QosLimits | None = None,
    start_from: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    care: Mapping[str, float] | None = None,
    filter_k: float | None = None,
) -> Training:
    """The same traces, options and seed give the same file, interrupted or not."""
    if recipe not in RECIPES:
        raise InputError(f"--recipe: {recipe!r} is not one of {', '.join(RECIPES)}, huc-ddpg")
    module = import_module(RECIPES[recipe])
    steps = module.STEPS if steps is None else steps
    limits = limits or QosLimits()
    first = load_model(start_from) if start_from else None
    resume = writable(out)
    dataset = load(paths, filter_k=filter_k)
    dataset.coverage.require_something_to_learn()
    if not (dataset.training or dataset.training_drives):
        raise InputError(
            "the traces hold nothing to learn from: every vehicle is in the last fifth"
        )
    notes = _notes_on(dataset, limits, recipe)

    provenance = {
        "steps": steps,
        "seed": seed,
        "limits": asdict(limits),
        "start_from_sha256": first and first.sha256,
        "data_sha256": dataset.fingerprint,
        "data": dataset.coverage.summary(),
    }
    key = hashlib.sha256(json.dumps([recipe, provenance, filter_k]).encode()).hexdigest()
    if care:  # It comes in only at the end, so a checkpoint serves any.
        provenance["care"] = dict(care)
    torch.set_num_threads(1)  # Sums in another order would give another model.
    threadpool_limits(1)
    checkpoint = Checkpoint(resume, key)
    note = notes.append
    try:
        # Out of sight until it is judged, since an xApp may be watching `out`.
        with TemporaryDirectory(prefix=".training-", dir=out.parent) as folder:
            draft = Path(folder, out.name)
            module.train(
                Job(
                    dataset,
                    draft,
                    steps,
                    seed,
                    limits,
                    care or {},
                    first,
                    checkpoint,
                    provenance,
                    progress,
                    note,
                )
            )
            model = load_model(draft)
            verdict = judge(model, dataset, limits) if recipe == "honor" else None
            path = _destination(out, verdict, note)
            write_with_verdict(model, verdict.advice.value if verdict else None, path)
    except OSError as error:
        raise InputError(f"--out {out}: cannot write there: {error.strerror}") from error
    checkpoint.remove(get_args(RadioName))
    return Training(path, steps, dataset.coverage.summary(), notes, verdict)


def _notes_on(dataset: Dataset, limits: QosLimits, recipe: str) -> list[str]:
    notes = []
    limits.require_figures(dataset)
    if dataset.training or recipe != "honor":
        if delivery_source(dataset.coverage) == PROXY:
            notes.append(f"no delivered-packet counts: delivery is the proxy {PROXY}")
        if not dataset.coverage.has("latency_ms"):
            notes.append("no latency in the traces: only delivery constrains the model")
    if dataset.training_drives and recipe != "honor":
        notes.append(f"{recipe} leaves out the traces that count neither packets nor blocks")
    elif drives := dataset.training_drives:
        notes.append(
            "where the traces count no packets, failures and throughput constrain the model"
        )
        if not all(episode.logging.has_sinr for episode in drives):
            notes.append(
                "no SINR of the neighbours: it is worked out from the levels, at half load"
            )
        if any(episode.is_channel for episode in drives):
            notes.append("a channel trace has no logged policy, so the default a3 stands in")
    return notes


def _destination(out: Path, verdict: Verdict | None, note: Callable[[str], None]) -> Path:
    if verdict is None or verdict.advice is Advice.PROMOTE or not out.exists():
        return out
    note(f"{out} is unchanged: a model judged {verdict.advice} replaces no file")
    names = (out.with_stem(f"{out.stem}.{verdict.advice}-{number}") for number in count(1))
    return next(path for path in names if not path.exists())


def writable(out: Path) -> Path:
    """The checkpoint's path, once it is certain that hours of training can be saved there."""
    if out.suffix.lower() != ".onnx" or out.is_dir():
        raise InputError(f"--out {out}: name a file that ends in .onnx")
    resume = out.with_name(out.name + ".resume")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=out.parent, buffering=0) as probe:
            probe.write(bytes(1))  # A full disk still takes an empty file.
    except OSError as error:
        raise InputError(f"--out {out}: {error.strerror}") from None
    return resume

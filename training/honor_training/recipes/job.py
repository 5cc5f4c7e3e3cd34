"""What every recipe is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from honor.policies.model_file import Model
from honor_training.datasets.dataset import Dataset
from honor_training.evaluation.qos import QosLimits
from honor_training.recipes.checkpoint import Checkpoint


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    out: Path
    steps: int
    seed: int
    limits: QosLimits
    care: Mapping[str, float]
    """Last factors on the prices, each for the strata that have its text in their names."""
    start_from: Model | None
    checkpoint: Checkpoint
    provenance: dict[str, Any]
    progress: Callable[[int, int], None]
    note: Callable[[str], None]
    """Tells the user something that the result depends on."""

"""The model file: one ONNX graph with its scaling inside, and a card in its metadata."""

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import onnxruntime
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from honor.documents import read_limited
from honor.errors import InputError
from honor.policies.matching import Floats

FORMAT = 2
"""Only the recipe `honor` differs from format 1, so the others still write that."""
CARD_KEY = "honor"
MAX_MODEL_BYTES = 64 * 2**20
SHIPPED = {
    recipe: Path(__file__).parents[1] / "models" / f"{recipe}.onnx"
    for recipe in ("honor", "honor-paper", "huc-ddpg")
}
RadioName: TypeAlias = Literal["rsu", "cellular"]


class Multipliers(BaseModel):
    """Eq. 2's prices of QoS, in handovers."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    loss: float = Field(ge=0)
    """Mu: per slot in which everything is lost."""
    latency: float = Field(ge=0)
    """Lambda: per millisecond and slot."""


class Prices(BaseModel):
    """Eq. 2's multipliers at one load, and two more of their kind. All are in handovers."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    shared: bool
    """Whether a cell may serve more than one UE."""
    load: float = Field(gt=0)
    """The mean number of UEs on the cells that a UE hears."""
    loss: float = Field(default=0.5, gt=0)
    latency: float = Field(default=0.005, gt=0)
    failure: float = Field(default=7.0, gt=0)
    """Per lost link or failed handover."""
    throughput: float = Field(default=0.8, gt=0)
    """Per second in which a UE's throughput is lower by a factor of e."""


class Radio(BaseModel):
    """A kind of road that a model was trained for, and what it saw there."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: RadioName
    prices: tuple[Prices, ...] = Field(min_length=1)
    """Ascending by load."""
    level_db: tuple[float, float]
    """The range of a UE's best smoothed level."""
    period_s: tuple[float, float]
    most_ues: int
    """On one cell."""


class ModelCard(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    format: int = 1
    recipe: Literal["honor", "honor-paper", "huc-ddpg"]
    features: tuple[str, ...]
    """The graph's inputs in order, unscaled."""
    slot_s: float = Field(gt=0)
    cells: tuple[str, ...] = ()
    """The RSUs in the order of the network's branches, where it has any."""
    multipliers: dict[int, Multipliers] = {}
    """In format 1, by RSU capacity."""
    familiar_db: tuple[float, float] | None = None
    """In format 1, the range of a vehicle's best smoothed SINR that training saw."""
    radios: tuple[Radio, ...] = ()
    link_model: dict[str, Any] | None = None
    """What training learned of delivery and latency. The xApp does not use it."""
    provenance: dict[str, Any] = {}
    loss_curve: tuple[tuple[int, float], ...] = ()
    verdict: str | None = None
    """What the held-out logs said at the end of training: `promote`, `reject` or `too-thin`."""


@dataclass(frozen=True)
class Model:
    path: Path
    sha256: str
    card: ModelCard
    session: onnxruntime.InferenceSession

    def run(self, **inputs: Floats) -> Floats:
        output: Floats = self.session.run(None, inputs)[0]
        return output

    def expect(self, recipe: str, features: tuple[str, ...]) -> None:
        if self.card.recipe != recipe:
            raise InputError(
                f"model {self.path}: it is for policy {self.card.recipe}, not {recipe}"
            )
        if self.card.features != features:
            raise InputError(f"model {self.path}: it takes other inputs than {recipe} builds")

    def probe(self, output_shape: tuple[int, ...], **inputs: Floats) -> None:
        """Run it once now, so that a broken graph is refused before it has to decide."""
        try:
            output = self.run(**inputs)
        except Exception as error:
            raise InputError(f"model {self.path}: it does not run: {error}") from None
        if output.shape != output_shape or not np.isfinite(output).all():
            raise InputError(f"model {self.path}: it gives no usable Q-values")


def load_model(path: Path) -> Model:
    try:
        content = read_limited(path, MAX_MODEL_BYTES)
    except InputError as error:
        raise InputError(f"model {error}") from None
    return _opened(path, content)


def checksum(content: bytes) -> str:
    """Of a model file, leaving out its last 64 bytes, which hold the checksum itself."""
    return hashlib.sha256(content[:-64]).hexdigest()


@lru_cache(maxsize=4)
def _opened(path: Path, content: bytes) -> Model:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception:  # onnxruntime's errors share no narrower base
        raise InputError(f"model {path}: corrupt, cut short, or not an ONNX file") from None
    text = session.get_modelmeta().custom_metadata_map.get(CARD_KEY)
    if text is None:
        raise InputError(f"model {path}: an ONNX file, but not one made by `honor train`")
    # ONNX has no check of its own, and a flipped bit in a weight would load and steer.
    if content[-64:] != checksum(content).encode():
        raise InputError(f"model {path}: corrupt or edited: its checksum does not match")
    try:
        fields = json.loads(text)
        if fields["format"] not in range(1, FORMAT + 1):
            raise InputError(
                f"model {path}: format {fields['format']}, and this release reads up to {FORMAT}"
            )
        card = ModelCard.model_validate(fields)
    except (ValueError, KeyError, TypeError, ValidationError) as error:
        raise InputError(f"model {path}: its card is not valid: {error}") from None
    return Model(path, hashlib.sha256(content).hexdigest(), card, session)

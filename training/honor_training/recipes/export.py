"""From a torch network to the model file, and back for a warm start."""

import io
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import onnx
import torch
from numpy.typing import NDArray

from honor.errors import InputError
from honor.files import write_whole
from honor.policies.model_file import CARD_KEY, Model, ModelCard, checksum

OPSET = 17
IR_VERSION = 8


def export(
    network: torch.nn.Module,
    example: Mapping[str, torch.Tensor],
    card: ModelCard,
    path: Path,
    free_axes: int = 1,
) -> None:
    """Write the model in one step. The first `free_axes` axes of each input take any size."""
    graph = io.BytesIO()
    axes = {axis: f"axis_{axis}" for axis in range(free_axes)}
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter needs no further package, and keeps the weights' names.
        torch.onnx.export(
            network,
            tuple(example.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=["q"],
            dynamic_axes=dict.fromkeys([*example, "q"], axes),
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    write_model(onnx.load_from_string(graph.getvalue()), card, path)


def write_model(model: onnx.ModelProto, card: ModelCard, path: Path) -> None:
    model.ir_version = IR_VERSION
    # Metadata is the last field that this model has, so the checksum ends the file.
    onnx.helper.set_model_props(model, {CARD_KEY: card.model_dump_json(), "sha256": "0" * 64})
    content = model.SerializeToString()
    write_whole(path, content[:-64] + checksum(content).encode())


def write_with_verdict(model: Model, verdict: str | None, path: Path) -> None:
    card = model.card.model_copy(update={"verdict": verdict})
    write_model(onnx.load_from_string(model.path.read_bytes()), card, path)


def stored_weights(model: Model, names: Iterable[str]) -> dict[str, NDArray[Any]]:
    graph = onnx.load_from_string(model.path.read_bytes()).graph
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    # The exporter stores equal tensors once, and names the others by an Identity.
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    try:
        return {name: stored[name] for name in names}
    except KeyError:
        raise InputError(f"model {model.path}: its network has another shape") from None


def load_weights(network: torch.nn.Module, model: Model) -> None:
    stored = stored_weights(model, network.state_dict())
    try:
        network.load_state_dict({name: torch.tensor(value) for name, value in stored.items()})
    except RuntimeError:
        raise InputError(f"model {model.path}: its network has another shape") from None

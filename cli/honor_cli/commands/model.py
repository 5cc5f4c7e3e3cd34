"""`honor model`: change the running xApp's model, with no restart and no new image."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from honor.errors import InputError
from honor_cli import options
from honor_cli.output import print_json
from honor_cli.xapp_options import Assignments, Config

if TYPE_CHECKING:
    from honor.service.models.promotion import Change, Promotions

command = typer.Typer(
    help="Shadow, promote and roll back models. Run it where the xApp runs.", no_args_is_help=True
)

File = Annotated[Path | None, typer.Argument(help="An ONNX model, or - for standard input.")]
Wait = Annotated[
    float, typer.Option(min=0, metavar="SECONDS", help="How long to wait for the xApp's answer.")
]
WAIT_S = 15.0


def _promotions(config: Path | None, assignments: list[str] | None, wait_s: float) -> "Promotions":
    from honor.service.config import load_settings
    from honor.service.models.promotion import Promotions

    return Promotions(load_settings(config, os.environ, assignments or ()), wait_s)


@contextmanager
def _given(file: Path | None, folder: Path) -> Iterator[tuple[Path | None, str]]:
    """The model as a file, and its name. `kubectl exec -i` brings one on standard input."""
    from honor.policies.model_file import MAX_MODEL_BYTES

    if file != Path("-"):
        yield file, ""
        return
    upload = folder / f"standard-input-{os.getpid()}"
    try:
        upload.write_bytes(sys.stdin.buffer.read(MAX_MODEL_BYTES + 1))
        yield upload, "standard input"
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None
    finally:
        with suppress(OSError):  # A read-only file system refuses even this.
            upload.unlink()


def _show(change: "Change", as_json: bool) -> None:
    selection = change.selection
    if as_json:
        print_json({**selection.model_dump(mode="json"), "steering": change.steering})
        return
    *earlier, promoted = selection.promoted or ["none, so the settings' own policy"]
    print(f"promoted: {promoted}")
    for model in reversed(earlier):
        print(f"  before: {model}")
    print(f"  shadow: {selection.shadow or 'none'}")
    if change.steering:
        print(f"The xApp has read this, and went on with {change.steering}.")
    else:
        print("No xApp has read this yet. The next one to start will.")


@command.command()
def shadow(
    file: File = None,
    stop: Annotated[bool, typer.Option("--stop", help="End the shadow run.")] = False,
    config: Config = None,
    assignments: Assignments = None,
    wait: Wait = WAIT_S,
    as_json: options.Json = False,
) -> None:
    """Let a model decide beside the live one, sending nothing."""
    if stop == (file is not None):
        raise InputError("give either a model file or --stop")
    promotions = _promotions(config, assignments, wait)
    with _given(file, promotions.folder.root) as given:
        _show(promotions.shadow(*given), as_json)


@command.command()
def promote(
    file: File = None,
    force: Annotated[
        bool, typer.Option("--force", help="Even if training's verdict is reject or too-thin.")
    ] = False,
    config: Config = None,
    assignments: Assignments = None,
    wait: Wait = WAIT_S,
    as_json: options.Json = False,
) -> None:
    """Let a model steer: by default the one in shadow."""
    promotions = _promotions(config, assignments, wait)
    with _given(file, promotions.folder.root) as given:
        _show(promotions.promote(*given, force=force), as_json)


@command.command()
def rollback(
    config: Config = None,
    assignments: Assignments = None,
    wait: Wait = WAIT_S,
    as_json: options.Json = False,
) -> None:
    """Undo the last promotion."""
    _show(_promotions(config, assignments, wait).roll_back(), as_json)


@command.command()
def status(
    config: Config = None, assignments: Assignments = None, as_json: options.Json = False
) -> None:
    """Show which models are promoted and in shadow."""
    _show(_promotions(config, assignments, 0).current(), as_json)

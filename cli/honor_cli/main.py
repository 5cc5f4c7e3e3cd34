"""The entry point: finds the commands, and turns bad input into exit status 2."""

import importlib
import pkgutil
import sys
from typing import Annotated, NoReturn

import typer

import honor
from honor.errors import InputError
from honor_cli import commands

EXIT_BAD_INPUT = 2
OPTIONAL = {
    **dict.fromkeys(["torch", "onnx"], 'the extra `train`: pip install ".[train]"'),
    **dict.fromkeys(
        ["honor_sim", "honor_bridge", "honor_training"],
        "the test bed or the training image: the xApp's image holds the xApp alone",
    ),
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"honor {honor.__version__}")
        raise typer.Exit


def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="HONOR: a learned handover xApp for the O-RAN near-RT RIC, and its test bed.",
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_common_options)
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}").command
        name = module.name.strip("_")
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    try:
        build_app()(prog_name="honor")
    except InputError as error:
        _refuse(str(error))
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        _refuse(f"this command needs {OPTIONAL[error.name]}")
    except OSError as error:  # A full disk, a read-only folder, a name that is too long
        if error.errno is None:
            raise
        _refuse(f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror))
    except ValueError as error:
        if "embedded null" not in str(error):  # Python has no narrower error for this.
            raise
        _refuse("a path or an address holds a NUL character: check the settings' files")


def _refuse(cause: str) -> NoReturn:
    print(f"honor: {cause}", file=sys.stderr)
    sys.exit(EXIT_BAD_INPUT)

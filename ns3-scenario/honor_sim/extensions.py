"""Loads the compiled simulators, which not every installation has."""

import importlib
from types import ModuleType

from honor.errors import InputError


def extension(module: str, scenario: str) -> ModuleType:
    try:
        return importlib.import_module(f"honor_sim.{module}")
    except ImportError as error:
        raise InputError(
            f"this installation has no `{scenario}` simulator: `pip install` builds it on "
            f"Linux x86-64, with a C++20 compiler ({error})"
        ) from None

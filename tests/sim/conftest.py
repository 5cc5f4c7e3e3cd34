import importlib.util
import sys

import pytest

from support import missing


@pytest.fixture(autouse=True)
def _simulator():
    if importlib.util.find_spec("honor_sim._cellular") is None:
        missing("the simulators are not built")


@pytest.fixture(autouse=True)
def _private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def without_sumo(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
    monkeypatch.setitem(sys.modules, "sumo", None)

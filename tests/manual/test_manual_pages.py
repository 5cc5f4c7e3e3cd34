"""The manual's commands run as typed, and its generated page is current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, OutputChecker
from pathlib import Path

import pytest

from support import ROOT

DOCS = ROOT / "docs"


@pytest.fixture
def shell(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(command):
        done = subprocess.run(
            ["bash", "-ec", command],
            cwd=tmp_path,
            env=os.environ | {"PATH": path, "COLUMNS": "120"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        return done.stdout

    return run


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.S)
    assert found
    return found


@pytest.mark.timeout(1800)
def test_the_tutorial_prints_what_it_shows(shell):
    for block in blocks("tutorial.md", "console"):
        command, _, shown = block.removeprefix("$ ").partition("\n")
        printed = shell(command)
        alike = OutputChecker().check_output(shown, printed, ELLIPSIS | NORMALIZE_WHITESPACE)
        assert shown.strip(". \n") and alike, f"{command} printed:\n{printed}"


@pytest.mark.parametrize("page", ["trial.md", "own-policy.md", "extending.md"])
def test_a_guides_commands_run(shell, page):
    for block in blocks(page, "sh"):
        assert "handovers" in shell(block).lower()


def test_the_guides_policy_runs(shell, tmp_path):
    (tmp_path / "mine.py").write_text(blocks("own-policy.md", "python")[1])
    command = "PYTHONPATH=. honor evaluate --policies mine:Strongest --scenario macro"
    assert "mine:Strongest" in shell(f"{command} --seeds 1000 --duration 2 --workers 0")


def test_the_page_of_settings_is_what_the_code_gives():
    written = runpy.run_path(str(DOCS / "write_settings.py"))
    assert (DOCS / "settings.md").read_text() == written["page"](), "run docs/write_settings.py"

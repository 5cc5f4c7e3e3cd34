"""Shadowing, promoting and rolling back while the xApp steers."""

import asyncio
import itertools
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest

from honor.errors import InputError
from honor.policies.model_file import SHIPPED, checksum, load_model
from honor.service.diagnosis import diagnose
from honor.service.models.promotion import Promotions
from honor.service.settings import XappSettings
from scripted_ric import CELL_NAMES, A, B, car, running, until
from support import HONOR, program


def retrained(path):
    """The shipped model under another hash: ONNX's `doc_string` field is put before it."""
    content = b"\x32" + bytes([len(path.name)]) + path.name.encode() + SHIPPED["honor"].read_bytes()
    path.write_bytes(content[:-64] + checksum(content).encode())
    return path


def sha256(path):
    return load_model(path).sha256


@pytest.fixture
def options(tmp_path):
    return {"policy": "honor", "models_dir": tmp_path / "models"}


@pytest.fixture
def promotions(options):
    return Promotions(XappSettings(**options), wait_s=120)


@asynccontextmanager
async def traffic(ric, xapp):
    """Keeps slots coming, and checks that every one of them was decided."""
    done, sent = asyncio.Event(), itertools.count()

    async def drive():
        while not done.is_set():
            await ric.step(car(1, A))
            next(sent)

    task = asyncio.create_task(drive())
    yield
    done.set()
    await task
    assert xapp.status()["slots_by_outcome"] == {"decided": next(sent), "skipped": 0, "failed": 0}


async def test_a_model_is_shadowed_promoted_and_rolled_back_without_missing_a_slot(
    ric, tmp_path, options, promotions
):
    shipped, new = sha256(SHIPPED["honor"]), retrained(tmp_path / "new.onnx")
    async with running(ric, **options) as xapp, traffic(ric, xapp):
        await asyncio.to_thread(promotions.shadow, new)
        await until(lambda: xapp.status()["shadow"]["slots_agreed"] > 3)
        assert (xapp.switch.live.sha256, xapp.switch.shadow.sha256) == (shipped, sha256(new))
        change = await asyncio.to_thread(promotions.promote, None)
        assert (xapp.switch.live.sha256, xapp.status()["shadow"]) == (sha256(new), None)
        assert sha256(new)[:12] in change.steering
        await asyncio.to_thread(promotions.roll_back)
        assert xapp.switch.live.sha256 == shipped
    with pytest.raises(InputError, match="no model has been promoted"):
        promotions.roll_back()


async def test_a_shadow_sends_nothing_and_counts_what_it_would_have_done(
    ric, tmp_path, options, promotions
):
    promotions.shadow(retrained(tmp_path / "new.onnx"))
    options |= {"policy": "threshold", "draining_cells": CELL_NAMES[:1], "nodes": ["*1", "*2"]}
    async with running(ric, subscribed=2, **options) as xapp:
        xapp.controller.policy.decide = lambda snapshot: {}
        for _ in range(10):
            assert await ric.step(car(1, A)) == {}
        shadow = xapp.status()["shadow"]
        diagnosis = await diagnose(xapp.settings, 120)
    assert any("wanted 1 handovers" in finding.text for finding in diagnosis.findings)
    assert (shadow["slots"], shadow["handovers"], shadow["live_handovers"]) == (10, 1, 0)


async def test_the_choice_survives_a_restart_and_a_damaged_model_gives_way_to_the_one_before(
    ric, tmp_path, options, promotions
):
    first, second = retrained(tmp_path / "first.onnx"), retrained(tmp_path / "second.onnx")
    promotions.promote(first)
    selection = promotions.promote(second).selection
    async with running(ric, **options) as xapp:
        assert xapp.switch.live.sha256 == sha256(second)
    promotions.folder.path(selection.promoted[-1]).write_bytes(b"worn")
    async with running(ric, **options) as xapp:
        assert xapp.switch.live.sha256 == sha256(first)
        assert "corrupt" in xapp.status()["problems"]["policy"]


async def test_an_invalid_model_is_refused_and_the_old_one_steers_on(
    ric, tmp_path, options, promotions
):
    cut = tmp_path / "cut.onnx"
    cut.write_bytes(SHIPPED["honor"].read_bytes()[:-100])
    async with running(ric, **options) as xapp, traffic(ric, xapp):
        live = xapp.switch.live
        with pytest.raises(InputError, match=r"cut\.onnx"):
            await asyncio.to_thread(promotions.promote, cut)
        # Only the xApp knows that it has three cells, and this model is made for ten.
        with pytest.raises(InputError, match="the xApp refused the model, and nothing has changed"):
            await asyncio.to_thread(promotions.promote, SHIPPED["honor-paper"])
        (options["models_dir"] / "selection.json").write_text('{"format": 2}')
        await until(lambda: "models_dir" in xapp.problems)
        assert xapp.switch.live is live
    assert list(options["models_dir"].glob("*.onnx")) == []


def test_changes_made_at_once_lose_nothing(tmp_path, options):
    files = [retrained(tmp_path / f"{number}.onnx") for number in range(6)]

    def change(file):
        promotions = Promotions(XappSettings(**options), wait_s=0)
        (promotions.shadow if file == files[0] else promotions.promote)(file)
        return promotions.folder

    with ThreadPoolExecutor(len(files)) as pool:
        folder, *_ = pool.map(change, files)
    selection = folder.selection()
    assert (selection.revision, selection.hashes()) == (6, set(map(sha256, files)))
    assert all(folder.path(model).exists() for model in (*selection.promoted, selection.shadow))


@pytest.mark.parametrize("decide_only", [False, True])
async def test_a_model_is_kept_while_a_recording_names_it(
    ric, tmp_path, options, promotions, decide_only
):
    traces = tmp_path / "traces"  # Only the xApp is told of it, as under compose.
    (model,) = promotions.promote(retrained(tmp_path / "new.onnx")).selection.promoted
    async with running(ric, **options, record_dir=traces, decide_only=decide_only):
        await ric.step(car(1, A))
        await asyncio.to_thread(promotions.roll_back)
    later = Promotions(XappSettings(**options), wait_s=0)
    later.shadow(None)
    assert later.folder.path(model).exists()
    for file in traces.iterdir():
        file.unlink()
    later.shadow(None)
    assert not later.folder.path(model).exists()


@pytest.mark.parametrize("verdict", ["reject", "too-thin"])
def test_a_model_that_training_did_not_pass_may_shadow_and_is_promoted_only_by_force(
    tmp_path, promotions, verdict
):
    onnx = pytest.importorskip("onnx")
    graph, file = onnx.load(SHIPPED["honor"]), tmp_path / "weak.onnx"
    (card,) = (entry for entry in graph.metadata_props if entry.key == "honor")
    card.value = json.dumps(json.loads(card.value) | {"verdict": verdict})
    content = graph.SerializeToString()
    file.write_bytes(content[:-64] + checksum(content).encode())
    promotions.shadow(file)
    for given in (file, None):
        with pytest.raises(InputError, match=f"weak.onnx: .* {verdict}.*--force"):
            promotions.promote(given)
    assert promotions.promote(None, force=True).selection.promoted[0].sha256 == sha256(file)


def test_a_folder_that_cannot_be_written_exits_with_2_and_the_cause(tmp_path):
    (folder := tmp_path / "models").mkdir(0o555)
    # Root writes anywhere until it gives up that capability.
    plain = [program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    command = [*plain, *HONOR, "model", "promote", SHIPPED["honor"], f"--set=models_dir={folder}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"cannot write in {folder}: Permission denied" in done.stderr


async def test_the_command_takes_a_model_on_standard_input(ric, tmp_path, options):
    new = retrained(tmp_path / "new.onnx")
    arguments = [
        "model",
        "promote",
        "-",
        "--json",
        "--wait=120",
        f"--set=models_dir={options['models_dir']}",
    ]
    async with running(ric, **options) as xapp:
        command = await asyncio.create_subprocess_exec(
            *HONOR, *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        result = json.loads((await command.communicate(new.read_bytes()))[0])
        assert xapp.switch.live.sha256 == result["promoted"][0]["sha256"] == sha256(new)


async def test_care_moves_through_a1_and_stays_with_a_promoted_model(
    ric, tmp_path, options, promotions
):
    new = retrained(tmp_path / "new.onnx")
    async with running(ric, **options, care=0.5) as xapp:
        assert xapp.status()["live"]["policy"] == "honor[care=0.5]"
        await ric.a1("p", {"care": 4})
        await asyncio.to_thread(promotions.promote, new)
        assert xapp.status()["live"] == {"policy": "honor[care=4.0]", "sha256": sha256(new)}
        await ric.a1("p", {"policy": "tuned"})
        assert xapp.status()["live"] == {"policy": "tuned", "sha256": None}


async def test_a_fallback_is_counted_and_shown(ric):
    async with running(ric, policy="honor") as xapp:
        for _ in range(5):
            await ric.step(replace(car(1, A), sinr_db={A: 150.0, B: 140.0}))
        status = xapp.status()
    assert status["fallbacks"]["unfamiliar_input"] > 0
    assert "unfamiliar_input" in status["problems"]["fallback"]

"""The page in a real browser, on each of its three feeds."""

import asyncio
import json
import re
import subprocess
from contextlib import asynccontextmanager

import pytest

from honor.cells import Road
from honor.e2.node import Node
from honor.oam.live import watch
from honor.snapshot import Snapshot
from honor.traces import Names, Provenance, write_trace
from scripted_ric import CELLS, A, B, C, car, running, started
from support import HONOR

MARKUP = "<img/src=x/onerror=alert(1)>"


@asynccontextmanager
async def command(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(*HONOR, *map(str, arguments), **pipes)
    try:
        yield process
    finally:
        if process.returncode is None:
            process.terminate()
        await process.communicate()


async def test_a_real_ric_shows_cells_ues_and_reasons_with_names_as_text(visit, monkeypatch):
    monkeypatch.setattr(watch, "WATCH_S", 600)
    nodes = {MARKUP: Node([A]), "b": Node([B]), "c": Node([C])}
    async with (
        started(nodes) as ric,
        running(ric) as xapp,
        visit(f"http://127.0.0.1:{xapp.settings.http_port}/") as (page, expect),
    ):
        await expect(page.locator("#state")).to_have_text("Waiting for reports")
        xapp.problems.report(f"node {MARKUP}", MARKUP)
        await ric.step(car(7, A, best=C), car(8, B))
        row = page.locator("#handovers td")
        await expect(row).to_have_text(
            ["0:00.0", "7", "1", "3", "5.0 → 25.0", "0.00 → 20.00", "sent"]
        )
        await ric.step(car(7, C), car(8, B))
        await expect(row.last).to_have_text("confirmed")

        await expect(page.locator(".cell").nth(2)).to_contain_text("UE 7")
        await expect(page.locator("#why .to")).to_contain_text("20.00")
        await expect(page.locator("#figure-handovers b")).to_have_text(["1", "1"])
        await expect(page.locator("#figure-pdr b")).to_have_text(["96.2", "–"])  # noqa: RUF001
        await expect(page.locator("#baseline")).to_contain_text("is a shadow")
        await expect(page.locator(".node").first).to_have_text(MARKUP)
        await expect(page.locator("#problems")).to_contain_text(f"node {MARKUP}: {MARKUP}")
        assert await page.locator("img, .rsu, .change").count() == 0
        await expect(page.locator("#state")).to_contain_text("No report for")


async def test_a_trace_plays_and_seeks(visit, tmp_path):
    slots = [
        Snapshot(slot, CELLS, (car(5, A if slot <= 10 else B, best=A if slot < 10 else B),))
        for slot in range(20)
    ]
    path = tmp_path / "<b>road.parquet"
    write_trace(path, Road(CELLS), Provenance("collect", "threshold"), slots)
    async with command("view", path, "--json") as process:
        url = json.loads(await process.stdout.readline())["url"]
        async with visit(url) as (page, expect):
            await expect(page.locator("#clock")).to_have_text("0:01.9")
            await expect(page.locator("#play")).to_have_text("Play")
            await expect(page.locator("#facts")).to_contain_text("<b>road")
            await expect(page.locator("#handovers tr")).to_contain_text("0.00 → 20.00")
            await expect(page.locator("#why")).to_contain_text("threshold computed these anew")

            await page.locator("#seek").fill("4")
            await expect(page.locator(".cell").first).to_contain_text("UE 5")
            await expect(page.locator("#handovers tr")).to_have_count(0)
    assert process.returncode == 0


async def test_an_imported_trace_shows_the_logs_own_names_as_text(visit, tmp_path):
    slots = [Snapshot(slot, CELLS, (car(5, A if slot < 2 else B, best=B),)) for slot in range(4)]
    names = Names({A: "356@1300", B: MARKUP, C: "358"}, {5: "Car-A"})
    write_trace(tmp_path / "t.parquet", Road(CELLS), Provenance("import", names=names), slots)
    async with command("view", tmp_path, "--json") as process:
        url = json.loads(await process.stdout.readline())["url"]
        async with visit(url) as (page, expect):
            await expect(page.locator("#handovers tr")).to_contain_text(f"Car-A356@1300{MARKUP}")
            await expect(page.locator("#why")).to_contain_text("UE Car-A: 356@1300")
            await expect(page.locator(".cell").nth(1)).to_contain_text("UE Car-A")
            await expect(page.locator(".cell h3").first).to_contain_text("Cell 356@1300")
            assert await page.locator("img").count() == 0


async def test_the_test_bed_shows_the_road_beside_its_paired_run(visit):
    pytest.importorskip("honor_sim._highway", reason="the simulator is not built here")
    # Far longer than the test: it is stopped once the page has shown a handover.
    async with command("testbed", "--policy=dt", "--speed=1", "--density=0.4") as process:
        said = (await process.stderr.readline()).decode()
        async with visit(re.search(r"http://\S+", said)[0]) as (page, expect):
            await expect(page.locator("#handovers .confirmed").first).to_be_attached()
            await page.locator("#play").dispatch_event("click")
            await expect(page.locator("#roads h2 b")).to_have_text(["dt", "threshold"])
            await expect(page.locator(".rsu")).to_have_count(20)
            assert await page.locator(".beam").count() >= 2
            assert await page.locator(".car").count() >= 2
            await expect(page.locator("#baseline")).to_contain_text("is a paired run")
            await expect(page.locator("#figure-pdr b")).to_have_text([re.compile(r"\d\.\d")] * 2)
            await expect(page.locator("#why .to .number").first).to_have_text(re.compile(r"\d"))
            process.terminate()
            await expect(page.locator("#state")).to_have_text(re.compile("No connection|ended"))

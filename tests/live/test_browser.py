"""The page in a real browser, on each of its three feeds."""

import asyncio
import json
import re
import signal
import subprocess
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import combinations

import pytest

from honor.cells import Road
from honor.decision import Control, Decision, Grounds, Outcome
from honor.e2.e2ap.messages import CONTROL_FAILED_TO_EXECUTE
from honor.e2.node import Node
from honor.events import Event, EventKind
from honor.oam.live import watch
from honor.ric.osc.rmr import MessageType
from honor.snapshot import Snapshot
from honor.traces import Names, Provenance, TraceWriter, write_trace
from honor_sim import RunSpec
from live_pages import Steered, played, simulated, simulating
from scripted_ric import CELLS, A, B, C, car, running, started
from support import HONOR

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]
MARKUP = "<img/src=x/onerror=alert(1)>"
ROWS = "#handovers tr"
OUTCOMES = "#handovers td:last-child"


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(watch, "WATCH_S", 600)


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


async def read(page, selector, what):
    return await page.locator(selector).evaluate_all(f"all => all.map(node => node.{what})")


async def named_by_the_key(page):
    drawn = await read(page, "[data-shape]", "dataset.shape")
    assert set(drawn) == set(await read(page, "#key li", "dataset.names"))
    return set(drawn)


async def fits_a_phone(page, selector):
    boxes = await read(page, selector, "getBoundingClientRect().toJSON()")
    width = await page.evaluate("document.documentElement.scrollWidth")
    return boxes and width <= 390 and all(box["left"] >= 0 and box["right"] <= 390 for box in boxes)


async def test_on_a_ric_each_outcome_shows_on_a_phone_with_names_as_text(visit):
    nodes = {MARKUP: Node([A]), "b": Node([B]), "c": Node([C])}
    async with (
        started(nodes) as ric,
        running(ric) as xapp,
        visit(f"http://127.0.0.1:{xapp.settings.http_port}/", phone=True) as (page, expect),
    ):
        await expect(page.locator("#state")).to_have_text("Waiting for reports")
        xapp.problems.report(f"node {MARKUP}", MARKUP)
        await ric.step(car(7, A, best=C), car(8, B))
        await expect(page.locator("#handovers td")).to_have_text(
            ["0:00.0", "7", "1", "3", "5.0 → 25.0", "0.00 → 20.00", "sent"]
        )
        await ric.step(car(7, C), car(8, B, best=A))
        ric.answer(ric.of_type(MessageType.RIC_CONTROL_REQ)[-1], CONTROL_FAILED_TO_EXECUTE)
        for _ in range(21):
            await ric.step(car(7, C, best=B), car(8, B))
        await expect(page.locator(OUTCOMES)).to_have_text(
            ["timed out", "refused or lost", "confirmed"]
        )
        assert await fits_a_phone(page, f"{OUTCOMES}, #why td, #lead, #clock, .figure b")
        await expect(page.locator("#why")).to_contain_text("still showed the old cell")
        await expect(page.locator("#figure-pdr b")).to_have_text(["96.2", "–"])  # noqa: RUF001
        await expect(page.locator("#lead")).to_contain_text("a3 steers nothing here")
        await expect(page.locator(".node").first).to_have_text(MARKUP)
        await expect(page.locator("#problems")).to_contain_text(f"node {MARKUP}: {MARKUP}")
        assert await page.locator("img, .rsu, .change").count() == 0
        await expect(page.locator("#state")).to_contain_text("No report for")

        await page.locator(ROWS).nth(1).tap()
        await expect(page.locator("#why")).to_contain_text("the node refused the control")
        await expect(page.locator("#clock")).to_have_text("0:00.1")
        await expect(page.locator(".cell").nth(1).locator(".chosen")).to_contain_text("UE 8")
        assert await named_by_the_key(page) >= {"cell-busy", "track", "tick", "tick-bad", "chosen"}


async def test_a_late_page_explains_says_what_it_lacks_and_keeps_the_focus(visit):
    xapp = Steered()
    xapp.hand_over(510)
    async with xapp.url() as url, visit(url) as (page, expect):
        await expect(page.locator("#listed")).to_contain_text(
            "the latest 50 of 510; the first 10 are no longer kept"
        )
        await expect(page.locator("#why")).to_contain_text("Decided by threshold")
        for _ in range(9):  # The controls, perhaps a pane that scrolls, and then the list
            await page.keyboard.press("Tab")
            if await page.locator("#handovers :focus").count():
                break
        await page.keyboard.press("ArrowDown")
        xapp.hand_over(60)
        await expect(page.locator("#listed")).to_contain_text("50 of 570")
        await expect(page.locator(":focus")).to_have_attribute("aria-label", re.compile("UE 509,"))
        await page.keyboard.press("Enter")
        await expect(page.locator("#why")).to_contain_text(re.compile("UE 509: .*has no picture"))

        await page.keyboard.press("Home")
        await page.keyboard.press("Space")
        await expect(page.locator(".ue.chosen")).to_contain_text("UE 570")
        await expect(page.locator("#clock")).to_have_text("1:53.8")
        await page.keyboard.press("Tab")
        await page.keyboard.press("Enter")
        await expect(page.locator(ROWS)).to_have_count(100)
        await expect(page.locator(":focus")).to_have_attribute("aria-label", re.compile("UE 520,"))


async def test_a_swipe_scrolls_the_list_and_only_a_tap_chooses(visit):
    xapp = Steered()
    xapp.hand_over(30)
    async with xapp.url() as url, visit(url, phone=True) as (page, expect):
        row = page.locator(ROWS).nth(5)
        await row.scroll_into_view_if_needed()
        box, device = await row.bounding_box(), await page.context.new_cdp_session(page)
        moves = [("touchMove", up) for up in range(20, 101, 20)]
        for kind, up in [("touchStart", 0), *moves, ("touchEnd", None)]:
            points = [] if up is None else [{"x": 200, "y": box["y"] + 9 - up}]
            await device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        await expect(page.locator("#list")).not_to_have_js_property("scrollTop", 0)
        assert await page.locator("#handovers .chosen").count() == 0
        await row.tap()
        await expect(page.locator("#why h2")).to_contain_text("UE 25:")


async def test_a_trace_is_explained_by_its_record_and_by_no_model_of_today(visit, tmp_path):
    """No policy would give these values, or move a UE to its weakest cell."""
    grounds = Grounds("best_score", False, "honor", "c0ffee" * 9, {}, {A: -7, B: -4.25, C: 3})
    control = Control(10, 5, (A,), (B,), grounds=grounds)
    rescue = Control(15, 5, (B,), (C,), grounds=Grounds("crowd", True, "a3"))
    recorded = {
        10: {"controls": (control,)},
        11: {"outcomes": ((control, Outcome.CONFIRMED),)},
        15: {"controls": (rescue,)},
        16: {"outcomes": ((rescue, Outcome.FAILED),)},
    }
    path, lost = tmp_path / "<b>road.parquet", (Event(EventKind.HANDOVER_FAILURE, 5, (B,), (C,)),)
    with TraceWriter(path, Road(CELLS), Provenance("xapp", "honor")) as writer:
        for slot in range(21):
            cars = [car(5, A if slot <= 10 else B, best=A)] if slot < 16 else []
            snapshot = Snapshot(slot, CELLS, cars, events=lost if slot == 16 else ())
            writer.add(snapshot, Decision(snapshot, **recorded.get(slot, {})))
    async with command("view", path, "--json") as process:
        url = json.loads(await process.stdout.readline())["url"]
        async with visit(url) as (page, expect):
            await expect(page.locator("#clock")).to_have_text("0:02.0")
            await expect(page.locator("#facts")).to_contain_text("<b>road")
            await expect(page.locator(OUTCOMES)).to_have_text(["failed, by fallback", "confirmed"])
            await expect(page.locator("#why")).to_contain_text(re.compile("rule a3.*more crowded"))
            await expect(page.locator("#timeline .failure")).to_have_count(1)
            marks, mark = [await page.locator(s).bounding_box() for s in ("#marks", "#marks .bad")]
            assert mark["x"] + 3 == pytest.approx(marks["x"] + 0.75 * marks["width"], abs=2)

            await page.locator(ROWS).last.click()
            await expect(page.locator("#seek")).to_have_value("10")
            await expect(page.locator("#why .to")).to_contain_text("4.25")
            await expect(page.locator("#why")).to_contain_text("honor with model c0ffeec0")
            await expect(page.locator("#why")).to_contain_text("the record does not say why")
            await page.locator("#seek").press("ArrowLeft")
            await expect(page.locator(ROWS)).to_have_count(0)
    assert process.returncode == 0


async def test_an_imported_trace_has_the_logs_own_names_and_no_reasons(visit, tmp_path):
    slots = [Snapshot(slot, CELLS, (car(5, A if slot < 2 else B, best=B),)) for slot in range(4)]
    names = Names({A: "356@1300", B: MARKUP, C: "358"}, {5: "Car-A"})
    provenance = Provenance("import", "threshold", names=names)
    write_trace(tmp_path / "t.parquet", Road(CELLS), provenance, slots)
    async with played(tmp_path) as url, visit(url, phone=True) as (page, expect):
        await expect(page.locator(ROWS)).to_contain_text(f"Car-A356@1300{MARKUP}")
        await expect(page.locator("#why")).to_contain_text("UE Car-A: 356@1300")
        await expect(page.locator("#why")).to_contain_text("records no decisions")
        await expect(page.locator("#why th")).to_have_text(["Cell", "Reported level, dB"])
        await expect(page.locator(".cell").nth(1)).to_contain_text("UE Car-A")
        await expect(page.locator(".cell h3").first).to_contain_text("Cell 356@1300")
        assert await page.locator("img").count() == 0
        assert await fits_a_phone(page, OUTCOMES)


async def test_on_the_freeway_nothing_hides_and_a_chosen_cluster_shows(visit):
    spec = RunSpec("freeway", seed=2)
    async with simulated(spec, "huc", "rss", 25) as url, visit(url) as (page, expect):
        ours = "#picture [data-key=ours]"
        await page.locator("#handovers tr:has(.confirmed)").first.wait_for()
        await page.locator("#seek").fill("0")  # They start a metre apart.
        boxes = await read(page, f"{ours} :is(.car, .vap)", "getBoundingClientRect().toJSON()")
        assert len(boxes) == 10
        for a, b in combinations(boxes, 2):
            gaps = (a["left"] - b["right"], b["left"] - a["right"], abs(a["y"] - b["y"]) - 13)
            assert max(gaps) > -2
        outlines = [
            set(await read(page, f"{ours} {kind} > :is(path, rect)", "getAttribute('d')"))
            for kind in (".rsu", ".vap", ".car")
        ]
        assert all(a.isdisjoint(b) for a, b in combinations(outlines, 2))

        await page.locator("#seek").fill("24")
        row = page.locator("#handovers tr:has(.confirmed)").first
        time, ue, *move = (await row.locator("td").all_text_contents())[:4]
        before, after = (set(cells.split("+")) for cells in move)
        await row.click()
        await expect(page.locator("#clock")).to_have_text(time)
        await expect(page.locator("#chosen")).to_contain_text(f"UE {ue} is on")
        await expect(page.locator(f"{ours} .beam.strong")).to_have_count(len(before))
        await expect(page.locator(f"{ours} .joined")).to_have_count(len(after - before))
        await expect(page.locator(f"{ours} .left")).to_have_count(len(before - after))
        marked = [f"{ours} .halo", f"{ours} [data-ue='{ue}']"]
        assert len(set(await read(page, ", ".join(marked), "getAttribute('transform')"))) == 1
        assert await named_by_the_key(page) >= {"mast-busy", "vap", "car", "link", "chosen"}

        other = "1" if ue != "1" else "2"
        await page.locator(f"{ours} [data-ue='{other}']").click()
        await expect(page.locator("#vehicle")).to_have_value(other)
        await page.locator("#vehicle").press("End")
        await expect(page.locator("#chosen")).to_contain_text(re.compile("UE 5 .*(joined|left)"))


async def test_macro_is_a_map_with_sectors_and_failures(visit):
    pytest.importorskip("honor_sim._cellular", reason="the simulator is not built here")
    spec = RunSpec("macro", seed=800, duration_s=5)
    late = "a3[offset_db=15;ttt_ms=5120]"
    async with simulated(spec, late, "a3", 50) as url, visit(url, phone=True) as (page, expect):
        await expect(page.locator("#baseline")).to_contain_text("from inside the RAN")
        lost = page.locator("#handovers tr:has(.bad)")
        failures = await page.locator("#figure-failures b").first.text_content()
        await expect(page.locator("#picture [data-key=ours] .failure")).to_have_count(int(failures))
        boxes = await read(page, "[data-key=ours] .sector", "getBoundingClientRect().x")
        assert max(boxes) - min(boxes) > 25 * len(boxes)  # A diagonal road is turned to fit.
        await lost.first.tap()
        await expect(page.locator("#chosen")).to_contain_text("it lost its link")
        assert await fits_a_phone(page, f"#picture .halo, {OUTCOMES}, .change")
        assert await named_by_the_key(page) >= {"sector-busy", "sector-idle", "failure"}


@pytest.mark.parametrize(("ends", "state"), [(True, "The run has ended"), (False, "No connection")])
async def test_a_bridge_that_ends_is_told_from_one_that_dies(visit, ends, state):
    async with AsyncExitStack() as bridge:
        url, view = await bridge.enter_async_context(
            simulating(RunSpec("freeway"), "rss", "rss", 2)
        )
        async with visit(url) as (page, expect):
            await expect(page.locator("#lead")).to_have_text("So far, rss and rss are level.")
            if ends:
                await view.finish()
            async with page.expect_event("requestfailed"):
                await bridge.aclose()
            await expect(page.locator("#state")).to_contain_text(state)


async def test_the_test_bed_runs_the_pair_once_and_its_page_outlives_the_run(visit):
    pytest.importorskip("honor_sim._highway", reason="the simulator is not built here")
    options = "--policy=tuned --baseline=threshold --live-port=0 --density=0.4 --duration=8 --json"
    # FlexRIC is the harder case: the xApp does not register there, and must still explain.
    async with command("testbed", "--ric=flexric", *options.split()) as process:
        url = re.search(r"http://\S+", (await process.stderr.readline()).decode())[0]
        async with visit(url) as (page, expect):
            result = json.loads(await process.stdout.readline())
            ours, theirs = (run["handovers"] for run in result["runs"])
            assert 0 < ours <= result["wire"]["controls_sent"] < theirs
            await page.reload()
            await expect(page.locator("#state")).to_have_text("The run has ended")
            await expect(page.locator("#picture h2 b")).to_have_text(["tuned", "threshold"])
            await expect(page.locator("#figure-handovers b")).to_have_text([f"{ours}", f"{theirs}"])
            await expect(page.locator("#lead")).to_contain_text("run, tuned leads on handovers")
            await expect(page.locator("#figure-handovers .change")).to_contain_text("better")
            await expect(page.locator("#why")).to_contain_text("Decided by tuned")
            process.send_signal(signal.SIGINT)
            async with page.expect_event("requestfailed"):
                assert await process.wait() == 0
            await page.locator("#seek").press("Home")
            await expect(page.locator("#state")).to_have_text("The run has ended")
        assert b"http://" not in await process.stderr.read()

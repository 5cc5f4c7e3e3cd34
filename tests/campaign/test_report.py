"""The report as a reader meets it, on a phone too."""

import base64
import re
import sys
from dataclasses import replace

import pytest

from honor_sim import sumo
from honor_training.campaign import Campaign, InProcess, evaluate
from honor_training.report import demo, write_results
from support import missing, program

PHONE_PX = 390


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Of a real run on `macro`, copied to three seeds and altered to give all three answers."""
    pytest.importorskip("matplotlib")
    out = tmp_path_factory.mktemp("report")
    policies = ["a3", "threshold", "dt", "a3[offset_db=1;hysteresis_db=1;ttt_ms=40;filter_k=2]"]
    campaign = Campaign(["a3"], [1000], scenario="macro", duration_s=3)
    results = evaluate(campaign, executor=InProcess())
    (run,) = results.runs
    runs = [
        replace(run, policy=policy, seed=seed, metrics=replace(run.metrics, failures=count))
        for policy, counts in zip(policies, ["555", "444", "999", "159"], strict=True)
        for seed, count in enumerate(map(int, counts))
    ]
    write_results(replace(results, campaign=replace(campaign, policies=policies), runs=runs), out)
    return out


@pytest.fixture(scope="module")
def phone(folder):
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright is not installed")
    with sync_playwright() as playwright:
        options = {"executable_path": program("chromium"), "timeout": 240_000}
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        browser = playwright.chromium.launch(args=["--disable-gpu", offline], **options)
        page = browser.new_page(viewport={"width": PHONE_PX, "height": 844})
        page.goto((folder / "report.html").as_uri(), timeout=240_000)
        # Read here, since Playwright's loop must not outlive this fixture into other tests.
        seen = page.evaluate("""() => {
            document.querySelectorAll("details").forEach(d => d.open = true);
            const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);
            const style = e => getComputedStyle(e);
            return {
                opening: document.querySelector("h1 + *").innerText,
                right: Math.max(...all("td, tbody th, img", e => e.getBoundingClientRect().right)),
                images: all("img", e => [e.src, e.getBoundingClientRect().width]),
                answers: all("td span", e => [
                    e.innerText, getComputedStyle(e, "::before").content, style(e).backgroundColor,
                    e.getBoundingClientRect().top - e.closest("tr").getBoundingClientRect().top]),
            };
        }""")
        browser.close()
    return seen


def test_it_opens_with_its_finding(phone):
    assert "dt made neither clearly more nor fewer" in phone["opening"]
    assert "QoS fails on failures (+4.0" in phone["opening"]


def test_on_a_phone_nothing_scrolls_sideways_and_each_verdict_stands_by_its_policy(phone):
    assert phone["right"] <= PHONE_PX
    words, signs, colours, below_name_px = zip(*phone["answers"], strict=True)
    assert words == ("holds", "fails", "not shown")
    assert len(set(signs)) == len(set(colours)) == 3 and max(below_name_px) < 90


def test_on_a_phone_every_figure_has_a_legend_units_and_text_of_ten_pixels(phone):
    assert len(phone["images"]) >= 8
    for source, width_px in phone["images"]:
        svg = base64.b64decode(source.partition(",")[2]).decode()
        width_pt = float(re.search(r'width="([\d.]+)pt"', svg)[1])
        # Matplotlib draws each text as glyphs of 100 points, scaled down.
        least_pt = 100 * min(map(float, re.findall(r"scale\(([\d.]+) -", svg)))
        assert least_pt * width_px / width_pt >= 10
        assert 'id="legend_1"' in svg and re.search(r"<!-- [^>]+ \([^>]+\) -->", svg)
        ticks = re.findall(r"<!-- \N{MINUS SIGN}?([\d.]+) -->", svg)
        assert ticks and all(len(tick.replace(".", "").strip("0")) <= 3 for tick in ticks)


def test_each_figure_is_also_an_svg_and_a_pdf_file(folder):
    shown = (folder / "report.html").read_text().count("<figure>")
    pdfs = list((folder / "report-figures").glob("*.pdf"))
    assert len(pdfs) == shown
    assert all(p.read_bytes().startswith(b"%PDF") and p.with_suffix(".svg").exists() for p in pdfs)


def test_pairs_of_cells_are_in_the_page_and_the_csv(folder):
    assert re.search(r"00f110-\w+ → 00f110-\w+", (folder / "report.html").read_text())
    header = (folder / "pairs.csv").read_text().splitlines()[0].split(",")
    assert {"source", "target", "too_late", "outage_s", "throughput_p5_mbps"} <= set(header)


def test_the_demo_needs_no_sumo_and_says_what_happened(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setitem(sys.modules, "sumo", None)
    sumo.generated_mobility.cache_clear()
    short = [replace(campaign, duration_s=0.5) for campaign in demo.CAMPAIGNS]
    roads = [evaluate(campaign, executor=InProcess()) for campaign in short]
    assert all(campaign.seeds[0] == 1000 and len(campaign.seeds) > 3 for campaign in short)
    assert re.fullmatch(r"On highway, honor made .*; on macro, honor made .*", demo.sentence(roads))

"""`macro` against ns-3's own LTE stack, on the same sites and drives: `make test-lte`.

Both get the gain of each path from `macro`'s coverage. All that turns gains into handovers is each
one's own: measuring, filtering, the A3 event, its time to trigger, and the handover itself.
"""

import re
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from honor.events import EventKind
from honor_sim import RunSpec
from honor_sim.macro import Macro
from honor_sim.macro.layout import DEFAULT_SITES
from honor_sim.macro.ran import MacroRan, coverage_of
from honor_sim.macro.route import along_sites
from honor_sim.macro.site_list import read_sites
from honor_sim.macro.sites import Sites
from honor_sim.mobility import Mobility
from support import ROOT, program

SETTINGS = [(1, 0), (3, 256), (6, 640)]  # Hysteresis in dB, and time to trigger in ms.
CELLS, UES, DURATION_S, STEP_MS, SEED = 9, 16, 30, 40, 0
SUBCARRIER_DBM = 15  # Of `macro`'s 46 dBm over 40 MHz. A3 compares, so the level is of no account.
SOURCE = ROOT / "ns3-scenario/lte-check/handovers.cc"
MODULES = ["lte", "internet", "propagation", "mobility", "network", "core"]

# ns-3's UEs measure without error, and here its links do not fail.
SCENARIO = Macro.model_validate(
    {"radio": {"measurement_noise_db": 0}, "timers": {"q_out_db": -23, "q_in_db": -23}}
)


@pytest.fixture(scope="module")
def lte(tmp_path_factory):
    """Built on the wheel that the simulator's own build pins."""
    pinned = re.search(r'"(ns3==.+)"', (ROOT / "ns3-scenario/CMakeLists.txt").read_text())[1]
    folder = tmp_path_factory.mktemp("lte")
    (folder / "requirement.txt").write_text(pinned)
    options = "--python-version 3.11 --platform manylinux_2_28_x86_64 --only-binary=:all:"
    install = f"-m pip install --quiet --no-deps --no-compile {options} -t . -r requirement.txt"
    subprocess.run([sys.executable, *install.split()], cwd=folder, check=True)
    libraries = folder / "ns3/lib64"
    # The LTE library names this one, which needs GTK, and calls nothing in it.
    empty = ["-shared", "-x", "c++", "/dev/null", "-o", libraries / "libns3.44-config-store.so"]
    subprocess.run([program("g++"), *empty], check=True)
    build = [
        *(program("g++"), "-std=c++20", "-O1", "-DNS3_LOG_ENABLE", "-DNS3_ASSERT_ENABLE"),
        *(
            "-isystem",
            "ns3/include",
            SOURCE,
            "-o",
            "handovers",
        ),
        *(f"-L{libraries}", f"-Wl,-rpath,{libraries}", *(f"-lns3.44-{m}" for m in MODULES)),
    ]
    subprocess.run(build, cwd=folder, check=True)
    return folder / "handovers"


def road():
    """The shipped road's first three sites, and cars at 50 to 120 km/h in both directions."""
    shipped = read_sites(DEFAULT_SITES)
    sites = Sites.of(shipped.sectors[:CELLS], shipped.labels[:CELLS])
    route, rng = along_sites(sites.site_points_m()), np.random.default_rng(SEED)
    times_s, drives = np.arange(DURATION_S + 1.0), []
    for ue in range(UES):
        way_m = rng.uniform(50, 120) / 3.6 * times_s
        along_m = (rng.uniform(0, route.length_m - way_m[-1]) + way_m)[:: (-1) ** ue]
        straight_m = np.column_stack([along_m, np.full_like(along_m, -4 * (-1) ** ue)])
        drives.append(np.column_stack([times_s, route.place(straight_m)]))
    return sites, Mobility.of(drives)


def write_gains(path, sites, mobility):
    coverage = coverage_of(SCENARIO.radio, sites, SEED)
    times_s = np.arange(0, DURATION_S, STEP_MS / 1000)
    rsrp_dbm = [
        coverage.rsrp_dbm(*track.position(time_s), list(range(CELLS)))
        for track in mobility.tracks
        for time_s in times_s
    ]
    header = f"{CELLS} {UES} {len(times_s)} {STEP_MS}"
    np.savetxt(path, np.array(rsrp_dbm) - SUBCARRIER_DBM, "%.2f", header=header, comments="")


def our_handovers(sites, mobility, hysteresis_db, ttt_ms):
    rule = f"a3[offset_db=0;hysteresis_db={hysteresis_db};ttt_ms={ttt_ms};filter_k=4]"
    spec = RunSpec("macro", seed=SEED, ran_steers=True, a3=rule)
    with closing(MacroRan(SCENARIO, spec, sites, mobility)) as ran:
        events = [event for s in iter(lambda: ran.step({}), None) for event in s.events]
    return sum(e.kind in (EventKind.HANDOVER, EventKind.HANDOVER_FAILURE) for e in events)


@pytest.mark.timeout(1800)
def test_macro_makes_as_many_handovers_as_the_lte_stack(lte, tmp_path):
    sites, mobility = road()
    write_gains(tmp_path / "gains", sites, mobility)
    counts = []
    for setting in SETTINGS:
        output = subprocess.check_output([lte, tmp_path / "gains", *map(str, setting)])
        tried, succeeded = map(int, output.split())
        assert succeeded >= tried - 1  # One may be under way at the end.
        counts.append((tried, our_handovers(sites, mobility, *setting)))
        print(f"{setting[0]} dB, {setting[1]} ms: LTE {tried}, macro {counts[-1][1]}")
    theirs, ours = np.array(counts).T
    assert ours == pytest.approx(theirs, rel=0.15)
    # Or a simulator that ignored its settings could pass.
    assert 0.85 * theirs[0] > 1.15 * theirs[-1]

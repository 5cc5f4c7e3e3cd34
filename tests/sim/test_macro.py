import gzip
import math
from dataclasses import replace

import numpy as np
import pytest
from pyproj import Geod, Proj

from honor.errors import InputError
from honor.reports import NOISE_DBM, ReportKind
from honor_sim import RunSpec, check, open_ran, road_of
from honor_sim.macro import Macro, traffic
from honor_sim.macro.ran import MacroRan, coverage_of
from honor_sim.macro.scenario import MacroRadio
from honor_sim.macro.sites import Sector, Sites
from honor_sim.mobility import Mobility
from honor_sim.notices import warn_once
from honor_sim.rrc.nodes import rrc_nodes
from honor_sim.sumo import _cache
from sim.drives import count_events, events_of, reports_of, run

LATITUDE, LONGITUDE = 48.1, 11.5
SUBCARRIER_DBM = 46 - 10 * math.log10(38e6 / 30e3)
SHORT = RunSpec("macro", duration_s=4)


def east_of_origin(metres, north_m=0):
    bearing, way_m = math.degrees(math.atan2(metres, north_m)), math.hypot(metres, north_m)
    return Geod(ellps="WGS84").fwd(LONGITUDE, LATITUDE, bearing, way_m)[:2]


def sites_at(*cells, **more):
    """Each cell is metres east, and an azimuth."""
    sectors = []
    for pci, (east_m, azimuth_deg) in enumerate(cells):
        longitude, latitude = east_of_origin(east_m)
        place = {"latitude": latitude, "longitude": longitude}
        sectors.append(Sector(pci=pci, azimuth_deg=azimuth_deg, **place, **more))
    return Sites.of(sectors, [f"row {n}" for n in range(len(cells))])


def parked(sites, places_m, **settings):
    """The last periodic report of each vehicle, on a channel without shadowing or noise."""
    radio = {"shadowing": False, "measurement_noise_db": 0}
    scenario = Macro.model_validate({"radio": radio, "traffic": settings})
    mobility = Mobility.of([np.array([(0, x, 0), (3, x, 0)], float) for x in places_m])
    ran = MacroRan(scenario, RunSpec("macro"), sites, mobility)
    last = {r.vehicle: r for _, r in reports_of(iter(lambda: ran.step({}), None))}
    return [last[vehicle] for vehicle in sorted(last)]


@pytest.mark.parametrize("sight", ["never", "always"])
def test_rsrp_on_the_boresight_is_that_of_tr_38_901(sight):
    distance_m = 23.5 / math.tan(math.radians(6))
    slant_m = math.hypot(distance_m, 23.5)
    loss_db = {  # Table 7.4.1-1, UMa
        "never": 13.54 + 39.08 * math.log10(slant_m) + 20 * math.log10(3.5),
        "always": 28 + 22 * math.log10(slant_m) + 20 * math.log10(3.5),
    }[sight]
    gain_db = 8 - 12 * (6 / 65) ** 2 + 10 * math.log10(8)  # Table 7.3-1, in a column of 8
    radio = MacroRadio(shadowing=False, line_of_sight=sight)
    ahead, aside, behind = coverage_of(radio, sites_at((0, 90), (0, 57.5), (0, 270)), 0).rsrp_dbm(
        distance_m, 0, [0, 1, 2]
    )
    assert ahead == pytest.approx(SUBCARRIER_DBM + gain_db - loss_db, abs=0.01)
    assert (ahead - aside, ahead - behind) == pytest.approx((3, 29.9), abs=0.01)


def test_more_tilt_gives_more_near_the_mast_and_less_far_away():
    radio = MacroRadio(shadowing=False)
    low, high = (coverage_of(radio, sites_at((0, 90), tilt_deg=tilt), 0) for tilt in (2, 12))
    assert high.rsrp_dbm(110, 0, [0])[0] > low.rsrp_dbm(110, 0, [0])[0] + 6
    assert high.rsrp_dbm(900, 0, [0])[0] < low.rsrp_dbm(900, 0, [0])[0] - 6


def test_shadowing_is_correlated_along_the_road_and_shared_within_a_site():
    sites, along_m = sites_at((0, 90), (0, 210), (600, 90)), np.arange(-2000, 2000, 10)

    def rsrp_dbm(seed, shadowing=True):
        coverage = coverage_of(MacroRadio(shadowing=shadowing), sites, seed)
        return np.array([coverage.rsrp_dbm(x, 100, [0, 1, 2]) for x in along_m])

    shadow_db = np.array([rsrp_dbm(seed) for seed in range(40)]) - rsrp_dbm(0, shadowing=False)
    own, same_site, other_site = np.moveaxis(shadow_db, 2, 0)
    assert (own.mean(), own.std()) == pytest.approx((0, 6), abs=0.4)
    for steps in (2, 5, 15):
        correlation = np.mean(own[:, steps:] * own[:, :-steps]) / own.var()
        assert correlation == pytest.approx(math.exp(-10 * steps / 50), abs=0.06)
    assert same_site == pytest.approx(own, abs=1e-3)
    assert abs(np.mean(own * other_site)) < 0.06 * own.var()


@pytest.mark.parametrize("distance_m", [50, 200])
def test_a_mixed_line_of_sight_has_the_probability_of_tr_38_901(distance_m):
    def rsrp_dbm(sight, seed=0):
        radio = MacroRadio(shadowing=False, line_of_sight=sight)
        return coverage_of(radio, sites_at((0, 90)), seed).rsrp_dbm(distance_m, 0, [0])[0]

    middle_dbm = (rsrp_dbm("never") + rsrp_dbm("always")) / 2
    share = np.mean([rsrp_dbm("mixed", seed) > middle_dbm for seed in range(300)])
    near = 18 / distance_m
    assert share == pytest.approx(near + math.exp(-distance_m / 63) * (1 - near), abs=0.07)


def test_interference_follows_the_neighbours_load():
    sites = sites_at((0, 90), (600, 270))
    [idle] = parked(sites, [250], background_load=0, rate_mbps=1000)
    busy, _ = parked(sites, [250, 400], background_load=0, rate_mbps=1000)
    own_dbm, other_dbm = coverage_of(MacroRadio(shadowing=False), sites, 0).rsrp_dbm(250, 0, [0, 1])
    assert idle.rsrp_dbm == busy.rsrp_dbm
    for report, load in ((idle, 0.05), (busy, 1)):
        others = 10 ** (NOISE_DBM / 10) + load * 10 ** (other_dbm / 10)
        sinr_db = own_dbm - 10 * math.log10(others)
        rsrq_db = own_dbm - 10 * math.log10(12 * (others + 10 ** (own_dbm / 10)))
        assert report.sinr_db[report.serving[0]] == math.floor(2 * sinr_db) / 2
        assert report.rsrq_db[report.serving[0]] == math.floor(2 * rsrq_db) / 2


def test_a_cell_shares_what_is_free_and_passes_on_what_one_does_not_need():
    sites = sites_at((0, 90))

    def mbps(places_m, **settings):
        return [report.throughput_mbps for report in parked(sites, places_m, **settings)]

    near, far = (mbps([x], background_load=0, rate_mbps=1000)[0] for x in (200, 2500))
    assert near == pytest.approx(38 * 0.6 * math.log2(1001), rel=1e-4)
    assert mbps([200] * 4, background_load=0.2, rate_mbps=1000) == pytest.approx([near / 5] * 4)
    assert far < 40 < near / 2
    shared = mbps([200, 2500], background_load=0, rate_mbps=40)
    assert shared == pytest.approx([40, far * (1 - 40 / near)])


def test_the_default_road_runs_without_sumo_and_reports_in_the_steps_of_ts_38_133(without_sumo):
    snapshots = run(replace(SHORT, ran_steers=True))
    values = np.concatenate([s.reports.measurements().values for s in snapshots])
    _, rsrp_dbm, sinr_db, rsrq_db = values.T
    for codes in (rsrp_dbm + 157, 2 * sinr_db + 47, 2 * rsrq_db + 87):
        assert set(codes) <= set(range(128))
    ages_s = [item.age_s for s in snapshots for item in (*s.reports, *s.events)]
    assert all(t == round(t, 3) for t in [*ages_s, *(s.offset_s for s in snapshots)])
    assert max(len(report.rsrp_dbm) for _, report in reports_of(snapshots)) == 5
    assert count_events(snapshots)["handover"] > 10
    cells = rrc_nodes(open_ran(SHORT)).cells
    assert (len({c.cell for c in cells}), len({c.site for c in cells})) == (36, 12)


def test_oai_reports_rsrp_alone_every_1024_ms():
    reports = reports_of(run(replace(SHORT, scenario="macro-oai")))
    assert {(r.kind, bool(r.sinr_db or r.rsrq_db)) for _, r in reports} == {
        (ReportKind.COMPLETE, False)
    }
    gaps_ms = [np.diff([ms for ms, r in reports if r.vehicle == v]) for v in range(1, 60)]
    assert np.median(np.concatenate(gaps_ms)) == pytest.approx(1024, abs=6)


def test_a_seed_fixes_what_every_policy_measures():
    def rsrp_dbm(spec):
        reports = reports_of(run(spec))
        return {(ms, r.vehicle, c): db for ms, r in reports for c, db in r.rsrp_dbm.items()}

    eager = rsrp_dbm(replace(SHORT, ran_steers=True, a3="a3[offset_db=0;ttt_ms=0]"))
    lazy, other = rsrp_dbm(SHORT), rsrp_dbm(replace(SHORT, seed=1, traffic_seed=1000))
    assert eager.keys() != lazy.keys()
    assert len(both := eager.keys() & lazy.keys()) > 5000
    assert all(eager[key] == lazy[key] for key in both)
    assert np.mean([other[key] == lazy[key] for key in other.keys() & lazy.keys()]) < 0.2


def test_a_jam_crowds_slow_vehicles_onto_a_few_cells(without_sumo):
    def slow_and_starved(name):
        spec = replace(SHORT, scenario=name, ran_steers=True)
        tracks = open_ran(spec).mobility.tracks
        slow = sum(
            math.dist(t.position(0), t.position(4)) < 15 for t in tracks if t.slots.stop > 40
        )
        mbps = np.concatenate([s.reports.scalar("throughput_mbps") for s in run(spec)])
        return slow, np.mean(mbps < 2.5)

    (few, fed), (many, starved) = map(slow_and_starved, ("macro", "macro-jam"))
    assert (few < 5, fed < 0.1, many > 120, starved > 0.4) == (True,) * 4


@pytest.mark.parametrize(
    "path", sorted(traffic.SHIPPED.glob("*/density0.2-seed1000.*")), ids=lambda p: p.parent.name
)
def test_the_shipped_traffic_is_what_sumo_makes(path, monkeypatch, tmp_path):
    pytest.importorskip("sumo")
    monkeypatch.setattr(traffic, "SHIPPED", tmp_path)
    seed = int(path.name.removesuffix(".xml.gz").partition("seed")[2])
    for name in ("macro", "macro-jam"):
        if not (_cache(path.parent.name) / path.name).exists():
            check(RunSpec(name, seed=seed))
    made = _cache(path.parent.name) / path.name
    assert gzip.decompress(made.read_bytes()) == gzip.decompress(path.read_bytes())


def test_the_traffic_lasts_as_long_as_the_run_is_asked_to():
    pytest.importorskip("sumo")
    assert open_ran(RunSpec("macro", 0.05, duration_s=90)).slots == 900


def test_each_seed_draws_its_own_sites_for_the_same_cells():
    pytest.importorskip("sumo")
    specs = [RunSpec("macro-random", seed=seed, duration_s=1) for seed in (1, 1, 2)]
    first, again, other = (open_ran(spec).cell_positions() for spec in specs)
    assert first == again != other
    assert road_of(specs[0]) == road_of(specs[2])


def write_road(folder, place, more="", swap=False):
    """Two sites 1 km apart, and a car that passes both. `place` gives its x and y."""
    rows = [(*east_of_origin(x)[:: 1 if swap else -1], az) for x in (0, 1000) for az in (90, 270)]
    lines = [f"{pci},{a},{b},{azimuth}" for pci, (a, b, azimuth) in enumerate(rows)]
    (folder / "sites.csv").write_text("\n".join(["pci,latitude,longitude,azimuth_deg", *lines]))
    (folder / "road.yaml").write_text(f"kind: macro\nsites: sites.csv\nmobility: fcd.xml\n{more}")
    step = '<timestep time="{}"><vehicle id="a" x="{:.7f}" y="{:.7f}"/></timestep>'
    steps = "".join(step.format(t, *place(100 + 40 * t, 60)) for t in range(21))
    (folder / "fcd.xml").write_text(f"<fcd-export>{steps}</fcd-export>")
    return RunSpec(str(folder / "road.yaml"), ran_steers=True)


UTM = "+proj=utm +zone=32 +ellps=WGS84 +datum=WGS84 +units=m +no_defs"


@pytest.mark.parametrize(
    ("place", "frame"),
    [
        (east_of_origin, ""),
        (lambda x, y: (x, y), ""),
        (
            lambda x, y: (x + 500, y),
            "mobility_frame: {{origin: [{1}, {0}]}}".format(*east_of_origin(-500)),
        ),
        (
            lambda x, y: np.add(Proj(UTM)(*east_of_origin(x, y)), (-680_000, -5_330_000)),
            f"mobility_frame: {{projection: '{UTM}', offset_m: [-680000, -5330000]}}",
        ),
    ],
    ids=["degrees", "metres", "origin", "utm"],
)
def test_a_users_drive_lands_in_the_same_place_from_any_frame(tmp_path, place, frame):
    spec = write_road(tmp_path, place, frame)
    [track] = open_ran(spec).mobility.tracks
    assert track.position(10) == pytest.approx((500, 60), abs=0.1)
    cells, events = road_of(spec).cells, [event for _, event in events_of(run(spec))]
    assert (events[0].target, events[-1].target) == ((cells[0],), (cells[3],))


def test_a_site_list_with_latitude_and_longitude_swapped_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"sites.csv, row 2: this cell is 5,\d+ km from .*swapped"):
        check(write_road(tmp_path, east_of_origin, swap=True))


def test_a_road_that_mostly_lies_beyond_the_sites_says_so(tmp_path, caplog):
    warn_once.cache_clear()
    check(write_road(tmp_path, east_of_origin))
    assert not caplog.text
    check(write_road(tmp_path, lambda x, y: east_of_origin(x + 3700, y)))
    assert "most vehicles are out of every cell's reach" in caplog.text

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from honor.errors import InputError
from honor_sim import RunSpec, check, fcd, open_ran
from honor_sim.fcd import read_fcd
from honor_sim.notices import warn_once
from support import shared


def trace(steps):
    """`steps` maps a time to the x of each vehicle."""
    lines = ["<fcd-export>"]
    for time, vehicles in steps.items():
        rows = [f'<vehicle id="{name}" x="{x}" y="2" speed="9"/>' for name, x in vehicles.items()]
        lines += [f'<timestep time="{time}">', *rows, "</timestep>"]
    return "\n".join([*lines, "</fcd-export>"])


CLEAN = trace({0: {"a": 200}, 1: {"a": 230, "b": 900}, 2: {"a": 260, "b": 870}})


def write(folder, content, name="fcd.xml"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def slots(path):
    return [track.slots for track in read_fcd(path).tracks]


def test_coarse_steps_are_interpolated_and_late_entries_kept(tmp_path):
    first, second = read_fcd(write(tmp_path, CLEAN)).tracks
    assert (first.slots, second.slots) == (range(20), range(10, 20))
    assert first.position(0.5) == (215, 2)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("fcd.xml.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("fcd.xml", CLEAN.replace("\n", "\r\n").encode("utf-8-sig")),
        ("fcd.xml", CLEAN.encode("utf-16")),
        ("fcd.xml", CLEAN.replace('time="', 'time="07:59:0')),
        ("fcd.xml", CLEAN.replace('time="', 'time="3600')),
        ("fcd.xml", CLEAN.replace("</timestep>", '<person id="p" x="1" y="1"/></timestep>')),
    ],
    ids=["gzip", "windows", "utf-16", "clock", "late start", "pedestrians"],
)
def test_other_forms_give_the_same_drives(tmp_path, name, content):
    assert slots(write(tmp_path, content, name)) == [range(20), range(10, 20)]


def test_a_short_gap_is_bridged_and_a_long_one_or_a_teleport_starts_another_vehicle(tmp_path):
    positions = {0: 200, 1: 210, 3: 230, 8: 240, 9: 250, 10: 1500, 11: 1510}
    steps = {t: {"a": positions[t]} if t in positions else {} for t in range(12)}
    assert slots(write(tmp_path, trace(steps))) == [range(30), range(80, 90), range(100, 110)]


def test_steps_off_the_slot_grid_run(tmp_path):
    path = write(tmp_path, trace({0.03: {"a": 200}, 0.28: {"a": 205}, 0.53: {"a": 210}}))
    ran = open_ran(RunSpec(mobility=path))
    assert ran.slots == 4
    assert ran.step({}).vehicles[0].packets_delivered > 0


def test_vehicles_may_start_at_negative_coordinates_come_late_and_leave_early(tmp_path):
    steps = {0: {"a": -40}, 1: {"a": -10, "b": 900}, 2: {"a": 20, "b": 870}, 3: {"a": 50}}
    ran = open_ran(RunSpec(mobility=write(tmp_path, trace(steps).replace('y="2"', 'y="-2"'))))
    counts = [len(snapshot.vehicles) for snapshot in iter(lambda: ran.step({}), None)]
    assert counts == [1] * 10 + [2] * 10 + [1] * 10


def test_a_real_city_trace_needs_rsus_on_its_map(tmp_path):
    path = shared("samples/sumo-fcd-trento/fcd.xml")
    with pytest.raises(InputError, match=r"no vehicle comes within 1000 m.*rsus\.positions_m"):
        check(RunSpec(mobility=path))
    scenario = write(tmp_path, "rsus: {positions_m: [[3430, 16700], [3900, 17150]]}", "city.yaml")
    ran = open_ran(RunSpec(str(scenario), mobility=path))
    snapshots = list(iter(lambda: ran.step({}), None))
    assert len(snapshots) == 20
    assert [report.vehicle for report in snapshots[-1].vehicles] == [1, 2]
    assert ran.anchor_wait_s == pytest.approx(5 * 2)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (CLEAN[:-30], "cut short at line"),
        ("time;id;x\n0;a;1", "not an FCD trace in XML"),
        ("<routes/>", "<routes> is not an FCD trace"),
        ("<fcd-export/>", "no vehicle is on the road"),
        (CLEAN.replace('x="230"', ""), "line 6: a vehicle has no 'x'"),
        (CLEAN.replace('x="230"', 'x="2,5"'), "line 6: .*'2,5'"),
        (CLEAN.replace('x="230"', 'x="nan"'), "no position"),
        (CLEAN.replace('time="2"', 'time="0.5"'), "does not follow"),
        (CLEAN.replace('time="2"', 'time="noon"'), "not a number"),
        (CLEAN.replace('time="2"', 'time="1e12"'), "beyond the limit"),
        (CLEAN.replace('"b"', '"a"'), "twice in one timestep"),
        ('<!DOCTYPE a [<!ENTITY e "e">]>' + CLEAN, "entities"),
        (trace({0: {"a": 11.12}, 1: {"a": 11.1201}}), "longitude and latitude"),
        (trace({0: {"a": 11.12, "b": 13.4}, 5000: {"a": 12.9}}), "longitude and latitude"),
        (trace({t: {"a": 11.12 + t // 30 / 100} for t in range(40)}), "longitude and latitude"),
        (trace({0: {"a": 11.123456}, 1: {"a": 11.123456}}), "longitude and latitude"),
        (trace({0: {"a": 200}, 9e6: {"a": 300}}), "spans 9,000,000 s.* at most 100,000 s"),
        (trace({0: {"a": 9000}, 1: {"a": 9010}}), "nearest is 7100 m away"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_wrong_trace_is_named_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"fcd.xml.*{cause}"):
        check(RunSpec(mobility=write(tmp_path, content)))


def test_a_run_mostly_out_of_reach_says_so(tmp_path, caplog):
    warn_once.cache_clear()
    check(RunSpec(mobility=write(tmp_path, CLEAN)))
    assert not caplog.text
    steps = {t: {"a": 200 + t, "b": 9000 + t, "c": 9500 + t} for t in range(3)}
    check(RunSpec(mobility=write(tmp_path, trace(steps))))
    assert "most vehicles are out of every cell's reach" in caplog.text


@pytest.mark.parametrize("rsus", ["[11.5, 48.1], [11.503, 48.1], [14, 48]", "[11.5012, 48.1034]"])
def test_rsus_in_degrees_are_refused(tmp_path, rsus):
    with pytest.raises(InputError, match="look like longitude and latitude"):
        check(RunSpec(str(write(tmp_path, f"rsus: {{positions_m: [{rsus}]}}", "road.yaml"))))


def test_a_missing_file_and_a_cut_gzip_file(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_fcd(tmp_path / "fcd.xml")
    with pytest.raises(InputError, match="cut short"):
        read_fcd(write(tmp_path, gzip.compress(CLEAN.encode())[:-12], "fcd.xml.gz"))


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_POSITIONS", "MAX_VEHICLES"])
def test_a_trace_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(fcd, limit, 1)
    with pytest.raises(InputError, match=r"(longer|more) than"):
        read_fcd(write(tmp_path, CLEAN))


@given(st.integers(0, len(CLEAN)), st.integers(0, 20), st.text('<>"/=.-e019:x ', max_size=4))
def test_a_damaged_trace_runs_or_is_refused(tmp_path, start, length, insert):
    path = write(tmp_path, CLEAN[:start] + insert + CLEAN[start + length :])
    try:
        ran = open_ran(RunSpec(mobility=path, duration_s=2))
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert len(list(iter(lambda: ran.step({}), None))) == ran.slots > 0

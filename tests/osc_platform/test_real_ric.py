"""A test-bed run through the real services, and the steps of each fault that they once showed."""

import subprocess
import time

import pytest

from osc_platform.real_ric import NODES, within

CELLS = [f"00f110-{number:08x}1" for number in range(1, NODES + 1)]


def test_all_nodes_get_into_the_e2_termination_at_their_first_try(nodes):
    assert nodes.status()["nodes"] == NODES
    assert "did not answer" not in nodes.log.read_text()


def test_a_run_with_confirmed_handovers(start, nodes, mediator):
    xapp = start()
    assert xapp.hears()
    assert within(180, lambda: xapp.status()["handovers"].get("confirmed", 0) >= 20)
    assert xapp.status()["wire"]["controls_acked"] >= 20
    assert nodes.status()["run"]["handovers"] >= 20
    doctor = xapp.doctor()
    assert doctor.returncode == 0, doctor.stdout


def test_a_policy_of_the_shipped_type_is_enforced(start, mediator):
    xapp = start()
    assert xapp.hears()
    assert mediator.a1("PUT", "20100/policies/pause", {"decide_only": True})[0] == 202
    assert within(10, lambda: xapp.status()["decide_only"])
    enforced = 200, {"enforceStatus": "ENFORCED"}
    assert within(10, lambda: mediator.a1("GET", "20100/policies/pause/status") == enforced)


def test_stalls_of_the_nodes_leave_one_subscription_for_each(start, ric, nodes):
    xapp = start()
    for stall_s in (3, 3, 7):
        assert xapp.hears()
        nodes.stall(stall_s)
        time.sleep(6)
    assert xapp.hears()
    assert within(20, lambda: len(ric.subscriptions(xapp)) == NODES)
    assert xapp.stop() == 0
    assert within(10, lambda: nodes.status()["subscriptions"] == 0)
    assert not ric.subscriptions(xapp)


def test_a_pause_holds_although_the_mediator_has_just_restarted(start, mediator):
    if not mediator.restart_a1:
        pytest.skip("restart_a1 is not given")
    xapp = start()
    assert xapp.hears()
    assert mediator.a1("PUT", "20100/policies/mode", {"decide_only": False})[0] == 202
    assert within(10, lambda: xapp.status()["a1_policies"])
    subprocess.run(mediator.restart_a1, check=True)
    time.sleep(3)
    assert mediator.a1("PUT", "20100/policies/mode", {"decide_only": True})[0] == 202
    assert mediator.a1("PUT", "20100/policies/cap", {"max_handovers_per_s": 0})[0] == 202
    assert within(10, lambda: len(xapp.status()["a1_policies"]) == 2)
    assert within(2, lambda: xapp.status()["decide_only"])


def test_a_clean_stop_leaves_no_route(start, ric):
    if not ric.rtmgr_url:
        pytest.skip("rtmgr_url is not given")
    stale = None
    for _ in range(4):  # The routes of an xApp are shown only while it is registered.
        xapp = start()
        assert xapp.hears()
        assert ric.routed(xapp) >= ric.subscriptions(xapp)
        earlier, stale = stale, ric.routed(xapp) - ric.subscriptions(xapp)
        assert earlier in (None, stale)
        assert xapp.stop() == 0


def test_a_crash_without_redis_doubles_no_subscription(start, ric, nodes):
    first = start(redis_host=None)
    assert first.hears()
    nodes.stall(3)  # So that the subscriptions that it leaves are not its first ones.
    time.sleep(6)
    assert first.hears()
    first.process.kill()
    first.process.wait()
    before = ric.subscriptions(first)
    second = start(redis_host=None)
    assert within(30, lambda: not before & ric.subscriptions(second))
    assert second.hears()
    assert len(ric.subscriptions(second)) == NODES


def test_two_releases_hand_ues_to_each_other(start, mediator):
    west = start(0, cells=CELLS[:5], neighbour_cells=CELLS[5:])
    east = start(1, cells=CELLS[5:], neighbour_cells=CELLS[:5], a1_policy_type=20101)
    assert west.hears(5) and east.hears(5)
    for xapp, other in ((west, CELLS[5:]), (east, CELLS[:5])):
        assert within(180, lambda xapp=xapp, other=other: xapp.handed_to(other))
        assert xapp.status()["wire"]["controls_acked"]


def test_a_preference_reaches_both_releases_and_empties_its_cells(start, mediator):
    west = start(0, cells=CELLS[:5], neighbour_cells=CELLS[5:])
    east = start(1, cells=CELLS[5:], neighbour_cells=CELLS[:5], a1_policy_type=20101)
    assert west.hears(5) and east.hears(5)
    plmn = {"mcc": "001", "mnc": "01"}
    named = [{"plmnId": plmn, "cId": {"ncI": int(cell[7:], 16)}} for cell in CELLS[::2]]
    policy = {
        "scope": {"sliceId": {"sst": 1, "plmnId": plmn}},
        "tspResources": [{"cellIdList": named, "preference": "FORBID"}],
    }
    assert mediator.a1("PUT", "20200/policies/night", policy | {"scope": {}})[0] == 400
    assert mediator.a1("PUT", "20200/policies/night", policy)[0] == 202
    for xapp in (west, east):
        assert within(10, lambda xapp=xapp: xapp.status()["a1_preferences"])
    assert mediator.a1("GET", "20200/policies/night/status")[1] == {"enforceStatus": "ENFORCED"}
    assert within(
        120, lambda: any(x.status()["decided_handovers"].get("preference") for x in (west, east))
    )

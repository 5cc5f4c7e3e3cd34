"""O-RAN's A1 type for traffic steering, as other people's rApps write it."""

import json

import jsonschema
import pytest
import redis

from honor.cells import nci_of
from honor.e2.ue import gnb_ue_id
from honor.events import Event, EventKind
from honor.reports import Report
from honor.service.a1.policy_type import parse_policy
from honor.service.a1.preference_type import PlmnId, TrafficSteeringPreference, preference_type
from honor.service.a1.preferred_cells import PreferredCells
from honor.snapshot import Snapshot
from scripted_ric import CELLS, A, B, C, car, redis_server, running, until
from support import free_port, program

TYPE = 20200
PLMN = {"mcc": "001", "mnc": "01"}
ALL = {"sliceId": {"sst": 1, "plmnId": PLMN}}
RAN_UE_ID = "000000000000001A"
GUAMI = {"plmnId": PLMN, "amfRegionId": "01", "amfSetId": "001", "amfPointer": "00"}


def by_gnb(gnb):
    node = {"plmnId": PLMN, "gnbId": {"gnbIdLength": 32, "gnbIdValue": gnb}}
    return {"guRanUeId": {"globalGnbId": node, "ranUeId": RAN_UE_ID}}


def by_amf(**changes):
    return {"guAmfUeNgapId": {"guAmI": GUAMI | changes, "amfUeNgapId": 26}}


def cell_id(cell):
    return {"plmnId": PLMN, "cId": {"ncI": nci_of(cell)}}


def policy(scope, preference, *cells, **more):
    resource = {"cellIdList": list(map(cell_id, cells)), "preference": preference, **more}
    return {"scope": scope, "tspResources": [resource]}


@pytest.mark.parametrize(
    ("mcc", "mnc", "octets"),
    [("001", "01", "00f110"), ("208", "92", "02f829"), ("131", "313", "313131")],
)
def test_a_plmn_is_spelled_as_on_e2(mcc, mnc, octets):
    assert PlmnId(mcc=mcc, mnc=mnc).octets.hex() == octets


@pytest.mark.parametrize(
    ("ue", "moved"),
    [
        (RAN_UE_ID, {26: C}),
        (RAN_UE_ID.lower(), {26: C}),
        (by_amf(), {26: C}),
        (by_gnb(1), {26: C}),
        (by_amf(amfSetId="002"), {}),
        (by_gnb(2), {}),
    ],
)
async def test_a_ue_is_found_by_any_of_its_names_and_no_other_is_moved(ric, ue, moved):
    body = policy({"ueId": ue}, "SHALL", C, primary=True)
    jsonschema.validate(body, preference_type()["create_schema"])
    async with running(ric) as xapp:
        assert (await ric.a1("one", body, TYPE))["status"] == "OK"
        assert await ric.step(car(26, A), car(27, A)) == moved
        assert xapp.status()["a1_preferences"] == {"one": "in force" if moved else "no such UE"}


async def test_a_slice_is_every_ue_until_the_policy_is_deleted(ric):
    async with running(ric) as xapp:
        await ric.a1("same-name", {"max_handovers_per_s": 9})
        await ric.a1("same-name", policy(ALL | {"cellId": cell_id(A)}, "FORBID", A, B), TYPE)
        assert await ric.step(car(1, A), car(2, A, best=B), car(3, B)) == {1: C, 2: C}
        assert (await ric.a1("same-name", None, TYPE))["status"] == "DELETED"
        assert await ric.step(car(1, C, best=A), car(2, C), car(3, B)) == {1: A}
        assert xapp.status()["max_handovers_per_s"] == 9


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (policy({}, "FORBID", A), "give ueId"),
        (policy({"sliceId": {"sst": 2, "plmnId": PLMN}}, "FORBID", A), "the slice 02"),
        (policy({"sliceId": ALL["sliceId"] | {"sd": "456DEF"}}, "FORBID", A), "slice 01456def"),
        (policy(ALL | {"qosId": {"5qI": 1}}, "FORBID", A), "a1_5qis"),
        (policy(ALL, "FORBID", A, primary=False), "secondary cells"),
        (policy(ALL, "forbid", A), "FORBID"),
        (policy(ALL, "SHALL"), "cellIdList"),
    ],
)
async def test_what_cannot_be_followed_is_refused_with_its_reason(ric, body, cause):
    async with running(ric) as xapp:
        assert cause in (await ric.a1("p", body, TYPE))["reason"]
        assert cause in xapp.status()["problems"][f"A1 policy p of type {TYPE}"]
        assert await ric.step(car(1, A)) == {}


async def test_the_form_of_the_oscs_energy_saving_rapp_empties_a_cell(ric):
    scope = {"sliceId": {"sst": 1, "sd": "456DEF", "plmnId": PLMN}, "qosId": {"5qI": 1}}
    async with running(ric, a1_5qis=[1], node_settings={"*": {"slice": "01456def"}}):
        assert (await ric.a1("1000", policy(scope, "FORBID", A, B), TYPE))["status"] == "OK"
        assert await ric.step(car(1, A)) == {1: C}


def test_a_policy_follows_its_ue_to_another_gnb_and_not_the_next_owner_of_its_id():
    preferred = PreferredCells()
    text = json.dumps(policy({"ueId": RAN_UE_ID}, "AVOID", B))
    preferred.follow({"p": parse_policy(text, TrafficSteeringPreference)})

    def named_after(ran_ue_id):
        ids = {7: gnb_ue_id(7, bytes.fromhex("00f110"), 1, ran_ue_id)}
        preferred.find(Snapshot(0, CELLS, [Report(7, (A,), {A: 9.0})]), ids)
        return [one.vehicle for one in preferred.preferences]

    assert named_after(bytes.fromhex(RAN_UE_ID)) == named_after(bytes(8)) == [7]
    preferred.forget((Event(EventKind.RELEASE, 7),))
    assert named_after(bytes(8)) == []


async def test_a_preference_holds_from_the_first_slot_after_a_restart(ric):
    options = {"redis_host": "127.0.0.1", "redis_port": free_port()}
    body = policy({"ueId": by_amf()}, "FORBID", B)
    async with redis_server(program("redis-server"), options["redis_port"]):
        async with running(ric, **options) as xapp:
            await ric.a1("p", body, TYPE)
        with redis.Redis("127.0.0.1", options["redis_port"]) as database:
            assert json.loads(database.get("{honor},state"))["a1_preferences"] == {"p": body}
        async with running(ric, **options) as xapp:
            await until(lambda: xapp.status()["a1_preferences"])
            assert await ric.step(car(26, A, best=B), car(27, A, best=B)) == {27: B}

import itertools
import json
from pathlib import Path

import jsonschema
import pytest
import redis

from honor.e2.node import Node
from honor.errors import InputError
from honor.service.a1.policy_type import SteeringPolicy, parse_policy, policy_type
from scripted_ric import (
    CELL_NAMES,
    CELLS,
    A,
    B,
    C,
    car,
    name_of,
    redis_server,
    running,
    started,
    until,
)
from support import free_port, program

INVALID = [
    ({"decide_only": "yes"}, "decide_only"),
    ({"max_handovers_per_s": -1}, "max_handovers_per_s"),
    ({"forbidden_cells": ["7"]}, "is not a cell"),
    ({"forbiden_cells": []}, "no such setting"),
    ({"policy": "os:system"}, "policy"),
    ({"policy": "honor[model=/etc/hosts]"}, "policy"),
    ({"care": 11}, "care"),
    ({"steered_share": 1.5}, "steered_share"),
    ({"steered_cells": ["7"]}, "is not a cell"),
    ({"guard": 0}, "guard"),
    ([], "object"),
]
UNFIT = [
    ({"policy": "best"}, "unknown policy"),
    ({"policy": "clairvoyant"}, "the future"),
    ({"care": 2}, "only honor takes it"),
    ({"draining_cells": ["00f110-000000999"]}, "not one of the road's cells"),
    ({"steered_cells": ["00f110-000000999"]}, "not one of the road's cells"),
]


@pytest.mark.parametrize(("policy", "cause"), INVALID)
def test_the_published_schema_refuses_what_we_refuse(policy, cause):
    validator = jsonschema.Draft7Validator(policy_type()["create_schema"])
    assert validator.is_valid({"policy": "dt", "forbidden_cells": list(CELL_NAMES), "care": 2})
    assert not validator.is_valid(policy)
    with pytest.raises(InputError, match=cause):
        parse_policy(json.dumps(policy), SteeringPolicy)


def test_the_types_texts_have_no_backtick():
    assert "`" not in json.dumps(policy_type())


async def test_of_two_rollouts_the_stricter_holds(ric):
    loose = {"steered_cells": CELL_NAMES[:2], "steered_share": 1, "usable_db": 0, "guard": False}
    strict = {
        "steered_cells": CELL_NAMES[1:],
        "steered_share": 0.25,
        "usable_db": 26,
        "guard": True,
    }
    async with running(ric, steered_share=0) as xapp:
        assert await ric.step(car(1, A, best=B)) == {}
        await ric.a1("loose", loose)
        assert await ric.step(car(1, A, best=B), car(2, C, best=A)) == {1: B}
        await ric.a1("strict", strict)
        status = xapp.status()
    assert {key: status[key] for key in strict} == strict | {"steered_cells": [CELL_NAMES[1]]}


async def test_it_only_decides_until_a_policy_lets_it_steer(ric):
    async with running(ric, decide_only=True) as xapp:
        for _ in range(3):
            assert await ric.step(car(1, A, best=B)) == {}
        assert xapp.status()["handovers"]["withheld"] == 1
        response = await ric.a1("go", {"decide_only": False})
        expected = {"policy_type_id": 20100, "policy_instance_id": "go", "handler_id": "honor"}
        assert response == expected | {"status": "OK"}
        assert await ric.step(car(1, A, best=B)) == {1: B}
        assert (await ric.a1("go", None))["status"] == "DELETED"
        assert await ric.step(car(1, B, best=C)) == {}


async def test_cells_are_forbidden_and_drained_and_handovers_capped(ric):
    async with running(ric):
        await ric.a1("works", {"forbidden_cells": [CELL_NAMES[1].upper()]})
        assert await ric.step(car(1, A, best=B)) == {}
        await ric.a1("drain", {"draining_cells": [CELL_NAMES[0]]})
        await ric.a1("loose", {"max_handovers_per_s": 50})
        await ric.a1("tight", {"max_handovers_per_s": 0})
        assert await ric.step(car(1, A)) == {}
        await ric.a1("tight", None)
        assert await ric.step(car(1, A)) == {1: C}


async def test_the_policy_changes_live_and_a_pending_handover_stays_pending(ric):
    async with running(ric) as xapp:
        assert await ric.step(car(1, A, best=B)) == {1: B}
        await ric.a1("p", {"policy": "dt"})
        assert type(xapp.controller.policy).__name__ == "DynamicTtt"
        assert await ric.step(car(1, A, best=B)) == {}
        assert "disagree" in (await ric.a1("q", {"policy": "tuned"}))["reason"]
        await ric.a1("p", None)
        assert xapp.status()["live"]["policy"] == "threshold"


async def test_an_invalid_policy_is_refused_with_its_reason_and_changes_nothing(ric):
    async with running(ric, cells=CELL_NAMES) as xapp:
        await ric.a1("p", {"max_handovers_per_s": 3})
        before = xapp.switch.instructions, xapp.switch.live, xapp.controller.rules
        for policy, cause in INVALID + UNFIT:
            response = await ric.a1("p", policy)
            assert (response["status"], cause in response["reason"]) == ("ERROR", True), policy
            assert (xapp.switch.instructions, xapp.switch.live, xapp.controller.rules) == before
            assert cause in xapp.status()["problems"]["A1 policy p"]


async def test_policies_that_exist_at_start_are_asked_for(ric):
    ric.policies = {"old": {"forbidden_cells": [CELL_NAMES[1]]}}
    async with running(ric) as xapp:
        await until(lambda: xapp.status()["a1_policies"] == ric.policies)


async def test_a_node_without_rc_is_heard_only_while_nothing_is_sent():
    nodes = {name_of(cell): Node([cell]) for cell in CELLS}
    nodes[name_of(B)].functions = nodes[name_of(B)].functions[:1]
    async with started(nodes) as ric, running(ric, decide_only=True) as xapp:
        await ric.a1("go", {"decide_only": False})
        assert "E2SM-RC" in xapp.status()["problems"][f"node {name_of(B)}"]
        assert await ric.step(car(1, A, best=B)) == {}


class TestRedis:
    KEY = "{honor},state"

    @pytest.fixture
    def port(self):
        return free_port()

    @pytest.fixture
    async def database(self, port):
        async with redis_server(program("redis-server"), port):
            with redis.Redis("127.0.0.1", port) as client:
                yield client

    async def test_limits_outlive_a_restart_but_leave_to_steer_needs_the_mediator(
        self, ric, port, database
    ):
        options = {"redis_host": "127.0.0.1", "redis_port": port, "decide_only": True}
        policy = {"decide_only": False, "forbidden_cells": [CELL_NAMES[1]]}
        async with running(ric, **options):
            await ric.a1("p", policy)
        assert json.loads(database.get(self.KEY)) == {
            "format": 1,
            "subscriptions": {},
            "a1_policies": {"p": policy},
        }
        async with running(ric, **options) as xapp:
            await until(lambda: "restored A1 policies" in xapp.problems)
            assert (xapp.controller.rules.forbidden, xapp.controller.rules.decide_only) == (
                {B},
                True,
            )
            ric.policies["p"] = policy
            await until(lambda: not xapp.controller.rules.decide_only)
        ric.policies.clear()
        async with running(ric, a1_url=f"http://127.0.0.1:{ric.port}", **options):
            await until(lambda: json.loads(database.get(self.KEY))["a1_policies"] == {})

    async def test_state_that_release_0_1_0_wrote_opens_whole(self, ric, port, database):
        written = (Path(__file__).parent / "redis-state-format-1.json").read_bytes()
        database.set(self.KEY, written)
        left = json.loads(written)["subscriptions"]
        ric.subscriptions = {key: (node, {}, None) for key, node in left.items()}
        ric.ids = itertools.count(100)
        options = {"redis_host": "127.0.0.1", "redis_port": port, "policy": "tuned"}
        async with running(ric, **options) as xapp:
            await until(lambda: len(xapp.status()["a1_policies"]) == 2)
            status = xapp.status()
        assert (status["live"]["policy"], status["max_handovers_per_s"]) == ("honor[care=2.0]", 3)
        assert (*status["draining_cells"], *status["forbidden_cells"]) == CELL_NAMES[:2]
        assert ric.subscriptions == {}

    async def test_a_restored_policy_widens_no_rollout_until_it_is_confirmed(
        self, ric, port, database
    ):
        policy = {"steered_cells": CELL_NAMES[1:], "steered_share": 1, "guard": False}
        database.set(self.KEY, json.dumps({"format": 1, "a1_policies": {"p": policy}}))
        own = {"steered_cells": CELL_NAMES[:2], "steered_share": 0.1}
        async with running(ric, redis_host="127.0.0.1", redis_port=port, **own) as xapp:
            await until(lambda: "restored A1 policies" in xapp.problems)
            rules = xapp.controller.rules
        assert (rules.steered_cells, rules.steered_share, rules.guard) == ({B}, 0.1, True)

    async def test_subscriptions_that_a_crash_left_are_deleted(self, ric, port, database):
        ric.subscriptions["left"] = name_of(A), {}, None
        database.set(self.KEY, json.dumps({"format": 1, "subscriptions": {"left": name_of(A)}}))
        async with running(ric, redis_host="127.0.0.1", redis_port=port):
            await until(lambda: "left" not in ric.subscriptions)

    @pytest.mark.parametrize(
        ("stored", "cause"),
        [
            (b'{"format": 2}', "format 2"),
            (b"\x93", "not HONOR's"),
            (b'{"format": 1, "subscriptions": 3}', "damaged"),
        ],
    )
    async def test_state_that_we_cannot_read_is_left_alone(
        self, ric, port, database, stored, cause
    ):
        database.set(self.KEY, stored)
        async with running(ric, redis_host="127.0.0.1", redis_port=port) as xapp:
            await until(lambda: cause in xapp.status()["problems"].get("Redis", ""))
            assert await ric.step(car(1, A, best=B)) == {1: B}
        assert database.get(self.KEY) == stored

    async def test_the_master_is_found_through_sentinel(self, ric, port, database, tmp_path):
        config, sentinel_port = tmp_path / "sentinel.conf", free_port()
        config.write_text(f"sentinel monitor dbaasmaster 127.0.0.1 {port} 1\n")
        async with (
            redis_server(program("redis-server"), sentinel_port, config, "--sentinel"),
            running(ric, redis_host="127.0.0.1", redis_port=0, redis_sentinel_port=sentinel_port),
        ):
            await until(lambda: database.get(self.KEY))

    async def test_steering_never_waits_for_redis_which_is_filled_on_its_return(self, ric, port):
        async with running(ric, redis_host="127.0.0.1", redis_port=port) as xapp:
            await until(lambda: "Redis" in xapp.problems)
            assert await ric.step(car(1, A, best=B)) == {1: B}
            async with redis_server(program("redis-server"), port):
                with redis.Redis("127.0.0.1", port) as database:
                    stored = json.loads(await until(lambda: database.get(self.KEY)))
            assert stored["subscriptions"].keys() == ric.subscriptions.keys()
            assert await ric.step(car(1, B, best=C)) == {1: C}

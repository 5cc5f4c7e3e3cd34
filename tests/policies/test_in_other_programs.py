"""The compiled core lets a program do with a policy what it could do with plain Python."""

import copy
import math
import pickle
import subprocess
import sys

import pytest

from honor._core import LinkMemory, Memory
from honor.cells import NO_LIMIT, Road
from honor.controller import Controller
from honor.policies import make_policy
from honor.reports import Report
from honor.snapshot import Snapshot
from honor.ues import UeTable
from random_network import CELLS, RandomNetwork


def pickled(original):
    return pickle.loads(pickle.dumps(original))


@pytest.mark.parametrize("copied", [copy.deepcopy, pickled])
@pytest.mark.parametrize("name", ["a3", "dt", "tuned"])
def test_a_copy_of_a_policy_decides_as_the_policy_does(name, copied):
    network, association, moved = RandomNetwork(1, 12, 0.03), {}, 0
    original, other = (Controller(make_policy(name, Road(CELLS))) for _ in range(2))
    for _ in range(40):
        other.policy = copied(other.policy)
        decision = original.decide(arrived := network.step(association))
        assert other.decide(arrived).controls == decision.controls
        association, moved = decision.association, moved + len(decision.controls)
    assert moved > 5


def test_a_copy_of_a_memory_recalls_those_that_are_away():
    memory, (one, two) = Memory(0.1), (Report(v, (1,), {1: 5.0}) for v in (1, 2))
    memory.recall(Snapshot(0, (1,), [one, two]))
    memory.recall(Snapshot(1, (1,), [two]))
    recalled = pickled(memory).recall(Snapshot(3, (1,), [one]))
    assert [each.tolist() for each in recalled] == [[1], [0.3], [0]]


def test_a_link_memory_that_ran_out_of_memory_starts_afresh():
    memory, shown = LinkMemory(0.1, 2**55), Snapshot(0, (1,), [Report(1, (1,), {1: 5.0})])
    for _ in range(2):
        with pytest.raises(MemoryError):
            memory.recall(shown)


def test_two_threads_may_be_the_first_to_match():
    program = """
import sys, honor._core
from concurrent.futures import ThreadPoolExecutor
assert "scipy.optimize" not in sys.modules
contested = [[0, -9, 5], [-9, 0, 7]], [0, 1], [1, 1, 1]
with ThreadPoolExecutor() as pool:
    calls = [pool.submit(honor._core.assign, *contested) for _ in range(2)]
assert [call.result().tolist() for call in calls] == [[0, 2]] * 2
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=120)


@pytest.mark.parametrize("name", ["a3", "honor"])
@pytest.mark.parametrize(("given", "meant"), [(math.inf, NO_LIMIT), (2**70, NO_LIMIT), (2.0, 2)])
def test_a_capacity_may_be_any_kind_of_number(name, given, meant):
    def controls(capacity):
        network = RandomNetwork(2, 12, 0)
        controller = Controller(make_policy(name, Road(CELLS, capacity)))
        return [c for _ in range(8) for c in controller.decide(network.step({})).controls]

    assert controls(given) == controls(meant) != []


def test_one_age_that_is_no_number_does_not_keep_every_ue_for_ever():
    table = UeTable(0.1)
    for slot, vehicle, age_s in ((0, 1, 0), (1, 2, math.nan), (50, 3, 0), (110, 4, 0), (160, 4, 0)):
        table.update(Snapshot(slot, (1,), [Report(vehicle, (1,), age_s=age_s)], lists_all=False))
    assert (table.get(1), table.get(3)) == (None, None)

"""`dual`, the bound, and how the policies rank over whole episodes."""

import math
from itertools import combinations, product

import numpy as np
import pytest

from honor.errors import InputError
from honor.policies.huc.metrics import meter_for
from honor_sim import RunSpec
from honor_sim.freeway import Freeway, open_freeway
from honor_training.campaign import Campaign, InProcess, drive, evaluate
from honor_training.evaluation.policies import prepare_policy
from honor_training.huc.bound import Clairvoyant
from honor_training.huc.report import gap_closed


def snapshots(name, ran):
    return drive(ran, prepare_policy(name, RunSpec("freeway"))(ran))


def joint_optimum(ran):
    """Dynamic programming over every joint association at once."""
    scenario, rsus = ran.scenario, ran.scenario.rsus.count
    first = tuple(frozenset([int(np.nanargmax(row[:rsus]))]) for row in ran.episode.snr_db[0])
    totals = {first: 0.0}
    for snr in 10 ** (ran.episode.snr_db[:-1] / 10):
        choices = []
        for row in snr:
            heard = np.flatnonzero(row > 0).tolist()
            sizes = range(1, scenario.cluster_size + 1)
            clusters = (c for n in sizes for c in combinations(heard, n))
            choices.append([frozenset(c) for c in clusters if len(c) == 1 or max(c) < rsus])
        later = {}
        for joint in product(*choices):
            vaps = [cell for cluster in joint for cell in cluster if cell >= rsus]
            if len(vaps) == len(set(vaps)):
                rate = sum(math.log2(1 + snr[i, list(c)].sum()) for i, c in enumerate(joint))
                later[joint] = scenario.weight * rate / scenario.min_rate_bps_hz + max(
                    total
                    - (1 - scenario.weight)
                    / scenario.cluster_size
                    * sum(max(len(a), len(b)) - len(a & b) for a, b in zip(old, joint, strict=True))
                    for old, total in totals.items()
                )
        totals = later
    return max(totals.values()) / len(first)


@pytest.mark.parametrize("seed", range(6))
def test_the_bound_is_the_joint_optimum_and_is_reached(seed):
    scenario = Freeway(
        road={"length_m": 150},
        rsus={"count": 4, "coverage_m": 60},
        vaps={"count": 2, "coverage_m": 60},
        vehicles={"count": 2},
        cluster_size=2,
        weight=(0.5, 0.9)[seed % 2],
    )
    ran = open_freeway(scenario, seed)
    policy, meter = Clairvoyant(ran), meter_for(ran.road)
    for snapshot in drive(ran, policy):
        meter.add(snapshot)
    assert policy.pat == pytest.approx(joint_optimum(ran), abs=1e-6)
    assert meter.result().pat == pytest.approx(policy.pat, abs=1e-9)


def test_the_bound_refuses_a_road_too_dense_to_search():
    with pytest.raises(InputError, match="up to 12 RSUs in coverage"):
        Clairvoyant(open_freeway(Freeway(rsus={"count": 100}), 0))


def test_dual_serves_by_the_two_nearest_rsus():
    ran = open_freeway(Freeway(), 0)
    rsus = {c: at for c, at in ran.cell_positions().items() if c not in ran.road.vaps}
    expected = None
    for snapshot in snapshots("dual", ran):
        assert expected in (None, set(snapshot.vehicles[0].serving))
        here = ran.vehicle_positions()[1]
        expected = set(sorted(rsus, key=lambda cell: math.dist(here, rsus[cell]))[:2])


def test_dual_to_the_letter_keeps_only_the_common_rsu():
    run = snapshots("dual[skip=true]", open_freeway(Freeway(), 0))
    assert {len(snapshot.vehicles[0].serving) for snapshot in run} == {1, 2}


def test_on_tuning_seeds_the_policies_rank_as_the_docs_say():
    names = ["rss", "dual", "huc", "huc-ddpg", "huc-plus", "clairvoyant"]
    results = evaluate(Campaign(names, range(820, 828), scenario="freeway"), executor=InProcess())
    pats = np.array([run.metrics.pat for run in results.runs]).reshape(len(names), -1)
    mean = dict(zip(names, pats.mean(axis=1), strict=True))
    assert (pats[-1] > pats[:-1]).all()
    assert mean["huc-ddpg"] > mean["rss"]
    assert gap_closed(results.runs)[1].mean > 0.5
    huc = next(summary for summary in results.summary("rss") if summary.policy == "huc")
    assert huc.change["handovers_per_vehicle"].mean < -0.35

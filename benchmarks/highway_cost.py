"""CPU cost of the `highway` scenario: python benchmarks/highway_cost.py

Times `Ran.step`, Snapshots included, under the Threshold policy, whose own time is left out.
Exits with 1 if four vehicles cost more than the budget.
"""

import sys
import time

import numpy as np

from honor.association import Association
from honor.cells import SLOT_S
from honor.policies.threshold import Threshold
from honor_sim.highway import HighwayRan
from honor_sim.mobility import spread
from honor_sim.scenario import Carriageway, Highway

BUDGET_MS_PER_S = 25
CASES = ((10, 1, 20), (10, 4, 20), (10, 8, 20), (20, 15, 10), (200, 150, 5))  # RSUs, vehicles, s
SEEDS = 3


def cost_ms_per_s(rsus: int, vehicles: int, duration_s: float, seed: int) -> float:
    scenario = Highway(road=Carriageway(length_m=200 * rsus))
    ran = HighwayRan(scenario, spread(scenario.road, vehicles, duration_s, seed), seed)
    policy = Threshold(ran.road)
    association: Association = {}
    cpu_s = 0.0
    for _ in range(ran.slots):
        started_s = time.process_time()
        snapshot = ran.step(association)
        cpu_s += time.process_time() - started_s
        assert snapshot is not None
        association = policy.decide(snapshot)
    ran.close()
    return 1000 * cpu_s / (ran.slots * SLOT_S)


def main() -> int:
    costs = {case: np.mean([cost_ms_per_s(*case, seed) for seed in range(SEEDS)]) for case in CASES}
    four_ms = costs[CASES[1]]
    print("RSUs  vehicles  CPU ms per simulated s  per vehicle, against four")
    for (rsus, vehicles, _), cost_ms in costs.items():
        print(
            f"{rsus:4}  {vehicles:8}  {cost_ms:22.1f}  {cost_ms / vehicles / (four_ms / 4):25.2f}"
        )
    return int(four_ms > BUDGET_MS_PER_S)


if __name__ == "__main__":
    sys.exit(main())

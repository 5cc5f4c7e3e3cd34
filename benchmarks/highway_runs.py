"""Whole runs of `highway` beside the full simulator's: python benchmarks/highway_runs.py

Threshold decides every 100 ms for vehicles spread along the paper's road. The full simulator is
ns-O-RAN 8c42089d; its figures are means of one to four runs of 12 to 40 s.
"""

import numpy as np

from honor.association import Association
from honor.metrics import Meter
from honor.policies.threshold import Threshold
from honor_sim.highway import HighwayRan
from honor_sim.mobility import spread
from honor_sim.scenario import Highway, Radio

SEEDS = 40
DURATION_S = 20
CASES = {
    "4 vehicles, UM, one per RSU": (4, Highway(), "0.91 0.43 7.5 87.6 -"),
    "4 vehicles, UM, shared RSUs": (4, Highway(capacity=4), "0.83 0.58 3.8 95.6 38"),
    "4 vehicles, AM, shared RSUs": (
        4,
        Highway(capacity=4, radio=Radio(rlc="am")),
        "0.99 0.65 45 99.2 35",
    ),
    "1 vehicle, AM": (1, Highway(radio=Radio(rlc="am")), "0.83 0.56 1.0 100 7"),
}


def run(scenario: Highway, vehicles: int, seed: int) -> list[float]:
    ran = HighwayRan(scenario, spread(scenario.road, vehicles, DURATION_S, seed), seed)
    policy, meter = Threshold(ran.road), Meter()
    association: Association = {}
    initial = total = 0
    while snapshot := ran.step(association):
        meter.add(snapshot)
        initial += sum(report.tb_initial or 0 for report in snapshot.vehicles)
        total += sum(report.tb_total or 0 for report in snapshot.vehicles)
        association = policy.decide(snapshot)
    ran.close()
    metrics = meter.result()
    quality = [metrics.latency_ms or 0, 100 * (metrics.pdr or 0), 100 * (1 - initial / total)]
    return [metrics.handover_hz, metrics.ping_pong_hz, *quality]


def main() -> None:
    print("handovers/s, ping-pongs/s, latency ms, delivery %, retransmitted blocks %")
    for name, (vehicles, scenario, full) in CASES.items():
        runs = np.array([run(scenario, vehicles, seed) for seed in range(SEEDS)])
        print(name)
        print("  full simulator  ", *(f"{figure:>7}" for figure in full.split()))
        print("  highway, mean   ", *(f"{figure:7.2f}" for figure in runs.mean(axis=0)))
        print("  std between runs", *(f"{figure:7.2f}" for figure in runs.std(axis=0, ddof=1)))


if __name__ == "__main__":
    main()

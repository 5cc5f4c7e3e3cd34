"""CPU cost of the `macro` scenario: python benchmarks/macro_cost.py

Times opening a run and stepping through it, Snapshots included, while the RAN's own A3 steers.
SUMO's traffic is made beforehand. Exits with 1 if a minute of 36 cells and 300 UEs costs more than
the budget.
"""

import sys
import tempfile
import time
from pathlib import Path

from honor.cells import SLOT_S
from honor_sim import RunSpec, check, open_ran
from honor_sim.macro.ran import MacroRan

BUDGET_S = 10
BUDGET_UES = 300
CASES = ((12, 0.6), (12, 0.2), (48, 0.6))  # Sites and density. The budget is for the first.


def cost(sites: int, density: float, folder: Path) -> tuple[float, float]:
    """The mean number of UEs, and the CPU seconds of one minute."""
    scenario = folder / "road.yaml"
    scenario.write_text(f"kind: macro\nrandom_sites: {{count: {sites}}}")
    spec = RunSpec(str(scenario), density, seed=0, ran_steers=True)
    check(spec)
    started_s = time.process_time()
    ran = open_ran(spec)
    while ran.step({}) is not None:
        pass
    cpu_s = time.process_time() - started_s
    assert isinstance(ran, MacroRan)
    ues = sum(len(track.slots) for track in ran.mobility.tracks) / ran.slots
    return ues, cpu_s * 60 / (ran.slots * SLOT_S)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        costs = [cost(*case, Path(folder)) for case in CASES]
    first_ues, first_s = costs[0]
    print("Cells   UEs  CPU s a minute  per UE, against the first")
    for (sites, _), (ues, cpu_s) in zip(CASES, costs, strict=True):
        print(
            f"{3 * sites:5}  {ues:4.0f}  {cpu_s:14.1f}  {cpu_s / ues / (first_s / first_ues):25.2f}"
        )
    return int(first_s > BUDGET_S or first_ues < BUDGET_UES)


if __name__ == "__main__":
    sys.exit(main())

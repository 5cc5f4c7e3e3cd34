"""The simulated radio networks: `open_ran(RunSpec(...))` gives a `honor.ran.Ran`."""

from honor_sim.runs import check, open_ran, recorded_runs, resolved, road_of
from honor_sim.spec import RunSpec

__all__ = ["RunSpec", "check", "open_ran", "recorded_runs", "resolved", "road_of"]

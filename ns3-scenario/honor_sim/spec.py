"""Everything that fixes one run but the policy."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class RunSpec:
    scenario: str = "highway"
    """A built-in scenario's name, or the path of a scenario file."""
    density: float = 0.2
    """Arrivals per second in each direction. Unused with `mobility`."""
    seed: int = 1000
    mobility: Path | None = None
    """A SUMO FCD trace, in place of generated traffic."""
    duration_s: float | None = None
    """Counted from the first vehicle's entry. Without it the run lasts until the last has left."""
    channels: tuple[Path, ...] = ()
    """For `recorded`: traces, or their folders. `seed`, modulo their number of UEs, picks one."""
    sites: Path | None = None
    """For `macro`: a site list in place of the scenario's."""
    ran_steers: bool = False
    """On `macro` and `recorded`: the RAN's own A3 steers, with no delay, and takes no controls."""
    a3: str | None = None
    """With `ran_steers`: its setting, such as `a3[ttt_ms=40]`, in place of the scenario's `a3`."""
    traffic_seed: int | None = None
    """For SUMO in place of `seed`, which then fixes only the channel."""

    @property
    def sumo_seed(self) -> int:
        return self.seed if self.traffic_seed is None else self.traffic_seed

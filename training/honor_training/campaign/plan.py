"""What a campaign runs, checked before anything starts."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from honor.errors import InputError
from honor.policies import model_path, takes_model
from honor.policies.huc.road import utility_of
from honor.policies.spec import parse
from honor.policy import Policy
from honor.traces import find_traces
from honor_sim import RunSpec, check, recorded_runs, resolved, road_of
from honor_sim.scenario_file import BUILT_IN, load_scenario
from honor_training.campaign.fingerprint import InputFile
from honor_training.campaign.job import Job
from honor_training.campaign.summary import QOS_BASELINE
from honor_training.evaluation.policies import check_policy

PAPER_DENSITIES = (0.1, 0.2, 0.3, 0.4)
MAX_RUNS = 1_000_000


@dataclass(frozen=True)
class Campaign:
    """Every policy at every density on every seed."""

    policies: Sequence[str | type[Policy]]
    """Specs such as `honor[care=2]`, or your own classes."""
    seeds: Sequence[int]
    densities: Sequence[float] | None = None
    """By default the paper's four on `highway`. Where traffic is fixed, it only labels the runs."""
    scenario: str | Path = "highway"
    model: Path | None = None
    """For the policies that take a model and do not name their own."""
    mobility: Path | None = None
    duration_s: float | None = None
    channels: Sequence[Path] = ()
    """For `recorded`, which has one run for each of their UEs, in place of `seeds`."""

    def run_spec(self) -> RunSpec:
        """What all its runs share."""
        mobility = self.mobility and Path(self.mobility)
        duration_s = None if self.duration_s is None else float(self.duration_s)
        channels = tuple(map(Path, self.channels))
        spec = RunSpec(str(self.scenario), mobility=mobility, duration_s=duration_s)
        return resolved(replace(spec, channels=channels))

    def policy_specs(self) -> list[str]:
        return [
            str(parse(p)) if isinstance(p, str) else f"{p.__module__}:{p.__qualname__}"
            for p in self.policies
        ]

    def baseline(self) -> str:
        """What the scenario's paper compares with."""
        return "rss" if self._has_utility() else QOS_BASELINE

    def _has_utility(self) -> bool:
        return utility_of(road_of(self.run_spec())) is not None

    def model_of(self, policy: str) -> Path | None:
        return model_path(policy, self.model and Path(self.model))

    def jobs(self) -> list[Job]:
        """By policy, density and seed. Raises `InputError` for what no run could get past."""
        policies, densities = self.policy_specs(), self._densities()
        shared = self.run_spec()
        seeds = range(ues) if (ues := recorded_runs(shared)) else self.seeds
        if len(policies) * len(densities) * len(seeds) > MAX_RUNS:
            raise InputError(f"a campaign has at most {MAX_RUNS:,} runs")
        _check_list("--policies", policies)
        _check_list("--densities", densities)
        _check_list("--seeds", seeds)
        for policy in policies:
            check_policy(policy, self.model_of(policy))
        if self.model and not any(
            takes_model(policy) and "model" not in parse(policy).settings for policy in policies
        ):
            raise InputError(f"--model {self.model}: none of these policies would use it")

        specs = [
            replace(shared, density=density, seed=int(seed))
            for density, seed in product(densities, seeds)
        ]
        for first in specs[:: len(seeds)]:
            check(first)
        name, kind = shared.scenario, load_scenario(shared.scenario).kind
        files = _read(None if name in BUILT_IN else Path(name)), _read(shared.mobility)
        models = {policy: _read(self.model_of(policy)) for policy in policies}
        traces, sites = find_traces(shared.channels), _read(shared.sites)
        channels = tuple(InputFile.read(path) for trace in traces for path in trace.paths)
        return [
            Job(p, spec, kind, *files, models[p], sites, channels)
            for p, spec in product(policies, specs)
        ]

    def _densities(self) -> list[float]:
        shared = self.run_spec()
        fixed_by = "--mobility" if shared.mobility else "--channels" if shared.channels else None
        if self.densities is None:
            papers = load_scenario(shared.scenario).kind in ("highway", "mmwave") and not fixed_by
            return list(PAPER_DENSITIES) if papers else [shared.density]
        if fixed_by and len(self.densities) > 1:
            raise InputError(f"{fixed_by} fixes the traffic, so --densities has nothing to vary")
        return [float(density) for density in self.densities]


def _read(path: Path | None) -> InputFile | None:
    return InputFile.read(path) if path else None


def _check_list(option: str, values: Iterable[Hashable]) -> None:
    most_common = Counter(values).most_common(1)
    if not most_common:
        raise InputError(f"{option} is empty")
    value, count = most_common[0]
    if count > 1:
        raise InputError(f"{option} names {value} twice")

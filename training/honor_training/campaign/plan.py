"""What a campaign runs, checked before anything starts."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from honor.errors import InputError
from honor.policies import model_path, takes_model
from honor.policies.spec import parse
from honor.policy import Policy
from honor.traces import find_traces
from honor_sim import RunSpec, check, recorded_runs, resolved
from honor_sim.rrc.settings import RrcScenario
from honor_sim.scenario_file import BUILT_IN, load_scenario
from honor_training.campaign.carried_class import CarriedClass
from honor_training.campaign.fingerprint import InputFile
from honor_training.campaign.job import Job, in_xapp
from honor_training.campaign.scenarios import Scenario, density_of, name_or_file, scenario_name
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
    """By default the paper's four on `highway`."""
    scenario: Scenario = "highway"
    """A built-in name, a file, or a file's settings as a dict."""
    model: Path | None = None
    """For the policies that take a model and do not name their own."""
    mobility: Path | None = None
    duration_s: float | None = None
    channels: Sequence[Path] = ()
    """For `recorded`, which has one run for each of their UEs, in place of `seeds`."""
    name: str | None = None
    """What the results call the scenario, if not by its own name."""

    def scenario_name(self) -> str:
        return self.name or scenario_name(self.scenario)

    def unit(self) -> str:
        """What its runs are paired by."""
        return "drive" if self.run_spec().channels else "seed"

    def run_spec(self) -> RunSpec:
        """What all its runs share."""
        mobility = self.mobility and Path(self.mobility)
        duration_s = None if self.duration_s is None else float(self.duration_s)
        channels = tuple(map(Path, self.channels))
        spec = RunSpec(name_or_file(self.scenario), mobility=mobility, duration_s=duration_s)
        return resolved(replace(spec, channels=channels))

    def policy_specs(self) -> list[str]:
        return [
            str(parse(p)) if isinstance(p, str) else f"{p.__module__}:{p.__qualname__}"
            for p in self.policies
        ]

    def baseline(self) -> str:
        """The RAN's own rule where it has one, or else what the scenario's paper compares with."""
        scenario = load_scenario(name_or_file(self.scenario))
        if isinstance(scenario, RrcScenario):
            return "a3"
        return "rss" if scenario.kind == "freeway" else "threshold"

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
        carried = dict(zip(policies, map(CarriedClass.of, self.policies), strict=True))
        for policy in policies:
            if not (own := carried[policy]):
                check_policy(in_xapp(policy), self.model_of(policy))
            elif not issubclass(own.policy, Policy):
                raise InputError(f"policy {policy}: not a subclass of honor.policy.Policy")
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
        name, scenario = shared.scenario, load_scenario(shared.scenario)
        files = _read(None if name in BUILT_IN else Path(name)), _read(shared.mobility)
        models = {policy: _read(self.model_of(policy)) for policy in policies}
        traces, sites = find_traces(shared.channels), _read(shared.sites)
        channels = tuple(InputFile.read(path) for trace in traces for path in trace.paths)
        has_density, label, jobs = density_of(shared) is not None, self.scenario_name(), []
        for policy in policies:
            job = Job(policy, shared, scenario.kind, *files, models[policy], sites, channels, label)
            in_ran = isinstance(scenario, RrcScenario) and parse(policy).name == "a3"
            own_a3 = policy if in_ran and parse(policy).settings else None
            jobs += [
                replace(
                    job,
                    spec=replace(spec, ran_steers=in_ran, a3=own_a3),
                    density=spec.density if has_density else None,
                    carried=carried[policy],
                )
                for spec in specs
            ]
        return jobs

    def _densities(self) -> list[float]:
        shared = self.run_spec()
        kind, fixed = load_scenario(shared.scenario).kind, density_of(shared) is None
        if self.densities is None:
            papers = kind in ("highway", "mmwave") and not fixed
            return list(PAPER_DENSITIES) if papers else [shared.density]
        if fixed and len(self.densities) > 1:
            fixed_by = "--mobility" if shared.mobility else f"`{kind}`"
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

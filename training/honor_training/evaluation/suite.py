"""The fixed suite: every policy against A3's front, on roads where each could be wrong."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from honor.errors import InputError
from honor.policies.spec import parse
from honor_training.campaign import Campaign, Executor, Results, evaluate
from honor_training.campaign.runner import Progress
from honor_training.evaluation.a3_front import Grid, Lead, front, lead
from honor_training.evaluation.a3_tuning import grid_campaign, tuned_from
from honor_training.seeds import REPORTING_SEEDS, TUNING_SEEDS

POLICIES = ("threshold", "dt", "tuned", "honor")
GRID = Grid(offsets_db=(0, 2, 4, 7), ttts_ms=(0, 100, 320), filters_k=(1, 4))
CROWD = Path(__file__).with_name("crowd.xml.gz")
MAX_SCALE = 25


@dataclass(frozen=True)
class SuiteRoad:
    about: str
    campaign: Campaign
    """Without policies, on the seeds that are reported."""
    tuning_seeds: Sequence[int]

    @property
    def name(self) -> str:
        return self.campaign.scenario_name()


@dataclass(frozen=True)
class RoadResults:
    road: SuiteRoad
    results: Results
    """Of the default `a3`, the policies and the front."""
    front: list[str]
    leads: dict[str, Lead]


def suite_roads(channels: Sequence[Path] = (), scale: int = 1) -> list[SuiteRoad]:
    """`scale` multiplies the seeds. Each of `channels` is one more road."""
    if not 1 <= scale <= MAX_SCALE:
        raise InputError(f"--scale must be from 1 to {MAX_SCALE}")

    def road(about: str, tuning: int, reported: int, campaign: Campaign) -> SuiteRoad:
        seeded = replace(campaign, seeds=REPORTING_SEEDS[: reported * scale])
        return SuiteRoad(about, seeded, TUNING_SEEDS[: tuning * scale])

    def highway(density: float) -> Campaign:
        return Campaign((), (), [density], name=f"highway-{density:g}")

    def macro(name: str, duration_s: float) -> Campaign:
        return Campaign((), (), scenario=name, duration_s=duration_s)

    shared_rsus = {"kind": "highway", "capacity": 40, "traffic": {"rate_mbps": 0.5}}
    crowd = Campaign((), (), scenario=shared_rsus, mobility=CROWD, duration_s=3, name="crowd")
    roads = [
        road("The paper's highway, with one vehicle on each RSU.", 2, 4, highway(0.2)),
        road("The same highway with twice the traffic.", 1, 4, highway(0.4)),
        road("250 vehicles share the highway's RSUs, up to 40 on each.", 1, 3, crowd),
        road("Three-sector sites along a flowing road.", 1, 4, macro("macro", 20)),
        road("The same sites, with a jam in one direction.", 1, 3, macro("macro-jam", 10)),
        road("The flowing road with OAI's reports, a second apart.", 1, 4, macro("macro-oai", 20)),
    ]
    for path in map(Path, channels):
        name = f"recorded-{path.resolve().stem}"
        recorded = Campaign((), (0,), scenario="recorded", channels=[path], name=name)
        if name in (other.name for other in roads):
            raise InputError(f"--channels: two are called {path.resolve().stem}. Rename one")
        roads.append(SuiteRoad(f"The drives recorded in {path.resolve().name}.", recorded, (0,)))
    return roads


def chosen_roads(roads: Sequence[SuiteRoad], names: Sequence[str]) -> list[SuiteRoad]:
    by_name = {road.name: road for road in roads}
    if not names or not by_name.keys() >= set(names):
        raise InputError(f"--roads: choose from {', '.join(by_name)}, not {', '.join(names)!r}")
    return [road for road in roads if road.name in names]


def run_suite(
    roads: Sequence[SuiteRoad],
    out: Path,
    executor: Executor,
    policies: Sequence[str] = POLICIES,
    model: Path | None = None,
    progress: Callable[[str], Progress | None] = lambda stage: None,
    grid: Grid = GRID,
) -> list[RoadResults]:
    """What `out` already holds is not run again. Every road is checked before the first run."""
    named = [spec for spec in map(str, map(parse, policies)) if spec != "a3"]
    if not named:
        raise InputError("--policies needs one besides a3, which always runs")
    tunings = [grid_campaign(replace(r.campaign, seeds=r.tuning_seeds), grid) for r in roads]
    for road, tuning in zip(roads, tunings, strict=True):
        replace(tuning, policies=["a3"]).jobs()
        replace(road.campaign, policies=named, model=model).jobs()
    done = []
    for road, tuning in zip(roads, tunings, strict=True):
        tuned = tuned_from(evaluate(tuning, out, executor, progress(f"{road.name}: A3's grid")))
        settings = [summary.policy for summary in front(tuned.grid)]
        compared = list(dict.fromkeys(["a3", *named, *settings]))
        campaign = replace(road.campaign, policies=compared, model=model)
        results = evaluate(campaign, out, executor, progress(f"{road.name}: the policies"))
        leads = {policy: lead(results, policy, ["a3", *settings]) for policy in named}
        done.append(RoadResults(road, results, settings, leads))
    return done

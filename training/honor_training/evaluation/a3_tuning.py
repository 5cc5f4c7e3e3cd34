"""Runs a grid of A3 settings on one road, beside the setting that the road has today."""

from dataclasses import dataclass, replace
from pathlib import Path

from honor.errors import InputError
from honor.policies.spec import parse
from honor_sim.scenario_file import load_scenario
from honor_training.campaign import Campaign, Executor, Results, Summary, evaluate
from honor_training.campaign.runner import Progress
from honor_training.evaluation.a3_front import Grid, best_setting, front
from honor_training.seeds import REPORTING_SEEDS


@dataclass(frozen=True)
class TunedA3:
    results: Results
    today: Summary
    """The scenario's own `a3`. Every other summary is against it."""
    grid: list[Summary]

    @property
    def front(self) -> list[Summary]:
        """The best is on it, even where only its latency earns it the place."""
        chosen = {summary.policy: summary for summary in (*front(self.grid), self.best)}
        return sorted(chosen.values(), key=lambda summary: summary.mean["handovers"].mean)

    @property
    def best(self) -> Summary:
        return best_setting(self.grid)

    def edges(self) -> list[str]:
        """Where the best lies at an end of the grid, a better setting may lie beyond it."""
        tried = [parse(summary.policy).settings for summary in self.grid]
        notes = []
        for name, text in parse(self.best.policy).settings.items():
            values, value = {float(settings[name]) for settings in tried}, float(text)
            lowest = value == min(values) and value != 0
            if len(values) > 1 and (lowest or value == max(values)):
                end = "lowest" if lowest else "highest"
                notes.append(f"{name} is the grid's {end}, so a wider grid may find a better one.")
        return notes


def grid_campaign(road: Campaign, grid: Grid) -> Campaign:
    """`road` with A3's settings in place of its policies."""
    spec = road.run_spec()
    if load_scenario(spec.scenario).kind == "freeway":
        raise InputError("on `freeway` clusters serve the vehicles, and A3 cannot steer those")
    if not spec.channels and any(seed in REPORTING_SEEDS for seed in road.seeds):
        raise InputError("--seeds: 1000 to 1099 are kept for reported figures. Tune on 800 to 999")
    if len(densities := road.densities or [spec.density]) > 1:
        raise InputError("A3 is tuned at one density")
    return replace(road, policies=["a3", *grid.policies()], densities=densities, model=None)


def tuned_from(results: Results) -> TunedA3:
    today, *grid = results.summary("a3")
    return TunedA3(results, today, grid)


def tune_a3(
    road: Campaign,
    grid: Grid | None = None,
    out: Path | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> TunedA3:
    return tuned_from(evaluate(grid_campaign(road, grid or Grid()), out, executor, progress))

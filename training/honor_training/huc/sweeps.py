"""The campaigns behind the HUC paper's figures 5 to 11."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from pydantic import ValidationError

from honor.errors import InputError
from honor.policies.spec import parse
from honor_sim.freeway import Freeway
from honor_training.campaign import Campaign, Executor, Results, evaluate
from honor_training.campaign.fingerprint import build_on_disk, digest_of
from honor_training.campaign.runner import writing_to
from honor_training.huc.actor import RECIPE
from honor_training.huc.policies import load_freeway

BOUND = "clairvoyant"


@dataclass(frozen=True)
class Sweep:
    figures: tuple[int, ...]
    setting: str
    """As a scenario file names it."""
    title: str
    values: tuple[float, ...]
    variants: tuple[tuple[str, Mapping[str, float]], ...] = (("", {}),)
    """Each has a name, and other settings under which the sweep is made again."""


_POWERS_DBM = (20, 25, 30, 35, 40)
SWEEPS = (
    Sweep((5,), "rsus.count", "RSUs (count)", (10, 20, 40, 60, 100)),
    Sweep((6,), "vaps.count", "VAPs (count)", (0, 5, 10, 15, 20)),
    Sweep((7,), "rsus.power_dbm", "RSU power (dBm)", _POWERS_DBM),
    Sweep((8,), "vaps.power_dbm", "VAP power (dBm)", _POWERS_DBM),
    Sweep(
        (9,),
        "min_rate_bps_hz",
        "Minimum rate (b/s/Hz)",
        (10, 15, 20, 25, 30),
        tuple((f"clusters of up to {n}", {"cluster_size": n}) for n in (4, 2)),
    ),
    Sweep(
        (10, 11),
        "weight",
        "Weight of the rate (no unit)",
        (0.1, 0.3, 0.5, 0.7, 0.9),
        tuple((f"speeds up to {v} m/s", {"vehicles.max_speed_mps": v}) for v in (12, 8)),
    ),
)


class Point(NamedTuple):
    setting: str
    variant: str
    value: float


@dataclass(frozen=True)
class Study:
    campaign: Campaign
    scenario: Freeway
    sweeps: Sequence[Sweep]
    base: Results
    """At the scenario itself, with the bound where it can be computed."""
    points: Mapping[Point, Results]
    retrained: bool
    notes: Sequence[str]


def sweeps_of(figures: Sequence[int] | None) -> list[Sweep]:
    """Figure 4 comes from the model, and needs no sweep."""
    if unknown := set(figures or ()).difference(range(4, 12)):
        raise InputError(f"--figures: choose from 4 to 11, not {min(unknown)}")
    return [sweep for sweep in SWEEPS if figures is None or set(figures) & set(sweep.figures)]


def changed(scenario: Freeway, settings: Mapping[str, float]) -> Freeway:
    tree = scenario.model_dump()
    for name, value in settings.items():
        section, _, key = name.rpartition(".")
        branch: dict[str, Any] = tree[section] if section else tree
        branch[key] = value
    return Freeway.model_validate(tree)


def _points(
    scenario: Freeway, sweeps: Sequence[Sweep], notes: list[str]
) -> Iterator[tuple[Point, Freeway]]:
    for sweep in sweeps:
        for variant, others in sweep.variants:
            for value in sweep.values:
                settings = {**others, sweep.setting: value}
                try:
                    yield Point(sweep.setting, variant, value), changed(scenario, settings)
                except ValidationError as error:
                    named = ", ".join(f"{name} = {number:g}" for name, number in settings.items())
                    cause = error.errors()[0]["msg"].removeprefix("Value error, ")
                    notes.append(f"The point {named} is left out: {cause}.")


def run_study(
    campaign: Campaign,
    sweeps: Sequence[Sweep],
    out: Path,
    executor: Executor,
    retrain_steps: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Study:
    """`campaign` at its own scenario and at every point. What `out` already holds is kept."""
    scenario, policies = load_freeway(str(campaign.scenario)), campaign.policy_specs()
    if BOUND in policies:
        raise InputError(f"--policies: leave {BOUND} out. The report's table has it by itself")
    learns = any(parse(policy).name == RECIPE for policy in policies)
    if retrain_steps is not None and (campaign.model or not learns):
        raise InputError(f"--retrain needs {RECIPE} among --policies, and no --model")
    campaign.jobs()
    notes: list[str] = []
    points = dict(_points(scenario, sweeps, notes))
    distinct = dict.fromkeys([scenario, *points.values()])
    results: dict[Freeway, Results] = {}
    for point in distinct:
        progress(len(results), len(distinct))
        path = _written(point, out)
        model = campaign.model if retrain_steps is None else _trained(point, path, retrain_steps)
        at_point = replace(campaign, scenario=path, model=model, name=campaign.scenario_name())
        results[point] = evaluate(at_point, out, executor)
    base = results[scenario]
    try:
        bound = evaluate(replace(base.campaign, policies=[BOUND], model=None), out, executor)
        base = replace(base, runs=base.runs + bound.runs)
    except InputError as error:
        notes.append(f"The bound is left out: {error}.")
    progress(len(distinct), len(distinct))
    by_point = {point: results[settings] for point, settings in points.items()}
    return Study(campaign, scenario, sweeps, base, by_point, retrain_steps is not None, notes)


def _written(scenario: Freeway, out: Path) -> Path:
    text = yaml.safe_dump(scenario.model_dump(), sort_keys=False)
    path = out / "points" / f"{digest_of(text)[:12]}.yaml"
    with writing_to(out):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return path


def _trained(scenario: Freeway, file: Path, steps: int) -> Path:
    from honor_training.huc.ddpg import train

    recipe = digest_of(steps, build_on_disk(scenario.kind, RECIPE))[:8]
    model = file.with_name(f"{file.stem}-{recipe}.onnx")
    if not model.exists():
        train(scenario, model, steps)
    return model

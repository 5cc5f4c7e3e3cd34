"""One campaign at each value of a setting of its scenario, or of one of its policies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from honor.errors import InputError
from honor.policies import NAMES
from honor.policies.spec import PolicySpec, parse
from honor_training.campaign.plan import Campaign
from honor_training.campaign.pool import Executor
from honor_training.campaign.runner import Progress, Results, evaluate_all
from honor_training.campaign.scenarios import density_of, with_setting
from honor_training.campaign.summary import Summary
from honor_training.campaign.tables import summary_row


@dataclass(frozen=True)
class Swept:
    campaign: Campaign
    points: Mapping[str, Mapping[str, Results]]
    """By setting, then by its value."""

    def summaries(self, setting: str) -> dict[str, list[Summary]]:
        """By value. The first policy is the baseline."""
        points = self.points[setting].items()
        return {value: r.summary(r.campaign.policy_specs()[0]) for value, r in points}

    def rows(self) -> list[dict[str, object]]:
        return [
            {"setting": setting, "value": value} | summary_row(summary)
            for setting in self.points
            for value, summaries in self.summaries(setting).items()
            for summary in summaries
        ]


def varied(campaign: Campaign, setting: str, value: object) -> Campaign:
    """`setting` is `density`, a policy's such as `honor.care`, or else the scenario's."""
    if setting.lower() == "density":
        if density_of(campaign.run_spec()) is None:
            raise InputError("this road's traffic is fixed, so it has no density")
        try:
            return replace(campaign, densities=[float(str(value))])
        except ValueError:
            raise InputError("a density is a number") from None
    owner, _, key = setting.rpartition(".")
    specs = [parse(text) for text in campaign.policy_specs()]
    if owner and (name := parse(owner).name) in {spec.name for spec in specs}:
        policies = [
            str(PolicySpec(name, {**spec.settings, key: str(value)})) if spec.name == name else own
            for spec, own in zip(specs, campaign.policies, strict=True)
        ]
        return replace(campaign, policies=policies)
    if owner in NAMES and owner != "a3":  # A scenario has an `a3` too.
        raise InputError(f"{owner} is not one of the policies")
    if isinstance(value, str) and value.startswith("["):
        value = [item.strip() for item in value.strip("[]").split(",")]
    scenario = with_setting(campaign.scenario, setting, value)
    return replace(campaign, scenario=scenario, name=campaign.scenario_name())


def sweep(
    campaign: Campaign,
    settings: Mapping[str, Sequence[object]],
    out: Path | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Swept:
    """Each setting is varied by itself, at one density. Every point is checked before any runs."""
    campaign = replace(campaign, densities=campaign.densities or [campaign.run_spec().density])
    if len(campaign.densities or ()) > 1:
        raise InputError("a sweep runs at one density, or varies the setting `density`")
    campaign.jobs()
    points: dict[tuple[str, str], Campaign] = {}
    for setting, values in settings.items():
        if not values or len(set(map(str, values))) < len(values):
            raise InputError(f"--vary {setting} needs values, and each only once")
        for value in values:
            try:
                points[setting, str(value)] = point = varied(campaign, setting, value)
                point.jobs()
            except InputError as error:
                raise InputError(f"--vary {setting}={value}: {error}") from None
    results = evaluate_all(list(points.values()), out, executor, progress)
    by_setting: dict[str, dict[str, Results]] = {setting: {} for setting in settings}
    for (setting, text), result in zip(points, results, strict=True):
        by_setting[setting][text] = result
    return Swept(campaign, by_setting)

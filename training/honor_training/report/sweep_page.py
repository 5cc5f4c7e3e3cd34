"""The page of a sweep: each figure against each setting that was varied."""

from dataclasses import replace
from math import isfinite

from honor_training.campaign.findings import compared_in_words
from honor_training.campaign.summary import Summary
from honor_training.campaign.sweeps import Swept
from honor_training.campaign.tables import columns_of, sweep_tables
from honor_training.report import figures, plots
from honor_training.report.campaign_page import add_scenario
from honor_training.report.method import qos_rule_in_words, runs_in_words
from honor_training.report.page import Page

_UNITS = {
    "db": "dB",
    "dbm": "dBm",
    "ghz": "GHz",
    "kmh": "km/h",
    "m": "m",
    "mbps": "Mb/s",
    "mhz": "MHz",
    "mps": "m/s",
    "ms": "ms",
    "s": "s",
}


def sweep_page(swept: Swept) -> Page:
    campaign, policies = swept.campaign, swept.campaign.policy_specs()
    page = Page(f"Varying {', '.join(swept.points)} on {campaign.scenario_name()}")
    by_setting = {setting: swept.summaries(setting) for setting in swept.points}
    page.findings(
        f"With {setting} = {value}, {summary.policy} {compared_in_words(summary)}."
        for setting, points in by_setting.items()
        for value, summaries in points.items()
        for summary in summaries
        if summary.baseline
    )
    looks = plots.Looks(policies)
    for setting, points in by_setting.items():
        summaries = [summary for group in points.values() for summary in group]
        first = next(iter(swept.points[setting].values()))
        page.heading(setting)
        for caption, table in sweep_tables(setting, points, campaign.unit()):
            page.table(caption, table)
        page.paragraph(f"{runs_in_words(first)} {qos_rule_in_words(summaries)}")
        lines = {_position(v): _by_first_names(s, policies) for v, s in points.items()}
        drawing = figures.Drawing(page, looks, lines, _axis(setting), campaign.unit(), setting)
        columns = columns_of(summaries)
        for plot in (*figures.MEANS[columns], *figures.CHANGES[columns]):
            drawing.draw(plot)
        add_scenario(page, first, "at the first value")
    return page


def _by_first_names(summaries: list[Summary], policies: list[str]) -> list[Summary]:
    """A policy keeps one line while its own setting is varied."""
    return [
        replace(summary, policy=policy, baseline=summary.baseline and policies[0])
        for summary, policy in zip(summaries, policies, strict=True)
    ]


def _position(value: str) -> plots.Setting:
    try:
        return float(value) if isfinite(float(value)) else value
    except ValueError:
        return value


def _axis(setting: str) -> str:
    unit = _UNITS.get(setting.rpartition("_")[2])
    return figures.DENSITY if setting == "density" else f"{setting} ({unit})" if unit else setting

"""The page of one campaign: its finding, tables and figures, and the scenario that it ran on."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import yaml

from honor.errors import InputError
from honor.policies.model_file import load_model
from honor_training.campaign.findings import findings
from honor_training.campaign.results import BINS_PER_OCTAVE
from honor_training.campaign.runner import Results
from honor_training.campaign.summary import Summary
from honor_training.campaign.tables import LINKS, PACKETS, captioned_tables, columns_of
from honor_training.report import figures, plots
from honor_training.report.method import qos_rule_in_words, runs_in_words
from honor_training.report.page import Page
from honor_training.report.pairs import add_pairs

_PAPER_FIGURES = {"handover_hz": 5, "ping_pong_hz": 6, "pdr": 8}


def campaign_page(results: Results, summaries: Sequence[Summary]) -> Page:
    campaign, columns = results.campaign, columns_of(summaries)
    looks = plots.Looks(campaign.policy_specs())
    page = Page(f"Handover policies on {campaign.scenario_name()}")
    page.findings(findings(summaries))
    add_tables(page, results, summaries)
    if columns is LINKS:
        page.heading("Pairs of cells")
        add_pairs(page, results.runs)

    by_density = figures.by_density(summaries)
    drawing = figures.Drawing(page, looks, by_density, figures.DENSITY, campaign.unit())
    page.heading("Each policy by itself")
    if columns is PACKETS:
        page.paragraph("Figures 4 to 8 have the numbers that they have in the HONOR paper.")
        _loss_curves(page, looks, results)
    for plot in figures.MEANS[columns]:
        if columns is PACKETS and plot.figure == "pdr":
            _latency_boxes(page, looks, results)
        number = _PAPER_FIGURES.get(plot.figure) if columns is PACKETS else None
        drawing.draw(plot, f"Figure {number}. " if number else "")
    if baseline := next((s.baseline for s in summaries if s.baseline), None):
        page.heading(f"Against {baseline}, {campaign.unit()} by {campaign.unit()}")
        page.paragraph(
            "Pairing removes the spread between runs. So these intervals, and not the overlap of "
            "those above, tell whether two policies differ."
        )
        for plot in figures.CHANGES[columns]:
            drawing.draw(plot)
    if service := figures.SERVICE.get(columns):
        page.heading(f"The front of handovers against {service.name}")
        for density, group in by_density.items():
            drawing.front(group, service, "" if density is None else f"at density {density:g}")
    add_scenario(page, results)
    return page


def add_tables(page: Page, results: Results, summaries: Sequence[Summary]) -> None:
    """The comparison comes first, as it holds the verdict."""
    tables = captioned_tables(summaries, results.campaign.unit())
    for caption, table in sorted(tables, key=lambda entry: not entry[0].startswith("Change")):
        page.table(caption, table)
    page.paragraph(f"{runs_in_words(results)} {qos_rule_in_words(summaries)}")


def add_scenario(page: Page, results: Results, when: str = "") -> None:
    with page.folded(f"Every setting of {results.campaign.scenario_name()} {when}".strip()):
        page.listing(yaml.safe_dump(results.scenario, sort_keys=False, default_flow_style=None))


def _latency_boxes(page: Page, looks: plots.Looks, results: Results) -> None:
    samples: dict[str, dict[float | None, Counter[float]]] = defaultdict(
        lambda: defaultdict(Counter)
    )
    for run in results.runs:
        for index, count in run.latency_bins.items():
            samples[run.policy][run.density][2 ** (index / BINS_PER_OCTAVE)] += count
    if not samples:
        return
    caption = (
        "Figure 7. The latency of each vehicle in each slot, over all seeds. Boxes are quartiles, "
        "whiskers 5% and 95%, crosses 99% and 99.9%, and the policy's marker is the mean."
    )
    with page.figure(caption, "latency-distribution") as figure:
        label = "" if results.runs[0].density is None else figures.DENSITY
        plots.boxes(figure.add_subplot(xlabel=label, ylabel="Latency (ms)"), looks, samples)
        looks.legend(figure, samples)


def _loss_curves(page: Page, looks: plots.Looks, results: Results) -> None:
    """One figure per model: the recipes' losses have no common scale."""
    users: dict[Path, list[str]] = defaultdict(list)
    for policy in results.campaign.policy_specs():
        if path := results.campaign.model_of(policy):
            users[path].append(policy)
    if not users:
        page.paragraph("Figure 4, the training loss, is left out: no policy here has a model.")
    for path, policies in users.items():
        try:
            model = load_model(path)
        except InputError:
            model = None
        if not model or model.sha256 != results.model_digests[policies[0]]:
            page.paragraph(f"Figure 4 is left out for {path.name}: it changed during the campaign.")
        elif not model.card.loss_curve:
            page.paragraph(f"Figure 4 is left out for {path.name}: it holds no loss curve.")
        else:
            caption = (
                f"Figure 4. The loss while {path.name} (SHA-256 {model.sha256[:12]}) was trained."
            )
            with page.figure(caption, f"loss-{path.stem}") as figure:
                axes = figure.add_subplot(xlabel="Training step", ylabel="Total loss (no unit)")
                steps, losses = zip(*model.card.loss_curve, strict=True)
                axes.plot(steps, losses, color=looks.colour[policies[0]], linewidth=1.2)
                plots.round_ticks(axes.xaxis, axes.yaxis)
                looks.legend(figure, policies[:1])

"""`honor sweep`."""

from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from honor.errors import InputError
from honor_cli import campaigns, options
from honor_cli.output import print_json, print_table, stderr, stdout

if TYPE_CHECKING:
    from honor_training.campaign.sweeps import Swept
    from honor_training.huc.sweeps import Study

_PAPERS_POLICIES = "rss,dual,huc,huc-ddpg,huc-plus"


def command(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the HTML report and CSV. A sweep resumes here.")
    ],
    vary: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SETTING=V,V",
            help="A scenario's setting as in radio.rsu_power_dbm=20,30, a policy's as in "
            "honor.care=0.5,2, or density. Repeat it to vary several, each by itself.",
        ),
    ] = None,
    scenario: Annotated[
        str | None,
        typer.Option(help="A name or a file. [default: highway with --vary, else freeway]"),
    ] = None,
    policies: campaigns.Policies = None,
    model: options.Model = None,
    density: campaigns.OneDensity = None,
    seeds: campaigns.Seeds = "1000-1099",
    mobility: options.Mobility = None,
    channels: options.Channels = None,
    figures: Annotated[
        str | None, typer.Option(metavar="N,N", help="Of the paper's 4 to 11. [default: all]")
    ] = None,
    retrain: Annotated[
        int | None,
        typer.Option(min=0, metavar="STEPS", help="Train huc-ddpg anew for each point."),
    ] = None,
    duration: options.Duration = None,
    workers: campaigns.Workers = None,
    cluster: campaigns.ClusterAddress = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Vary any setting of a scenario or a policy. The first policy is the baseline.

    Without --vary, it redraws the HUC paper's figures 4 to 11.
    """
    from honor_training.campaign import sweep
    from honor_training.report import sweep_folder, write_sweep

    if vary and (figures is not None or retrain is not None):
        raise InputError("--figures and --retrain are for the HUC paper's sweeps, not for --vary")
    if not vary and not find_spec("matplotlib"):
        raise InputError("the report needs matplotlib: pip install 'honor-xapp[report]'")
    scenario = scenario or ("highway" if vary else "freeway")
    policies = policies if vary else policies or _PAPERS_POLICIES
    densities = None if density is None else str(density)
    campaign = campaigns.campaign_of(
        scenario, policies, model, densities, seeds, mobility, duration, channels
    )
    settings = _settings(vary or [])
    sweep_folder(campaign, out, ", ".join(settings), force).check()
    if settings:
        with campaigns.running(workers, cluster) as (executor, advance):
            swept = sweep(campaign, settings, out, executor, advance)
        campaigns.print_written(write_sweep(swept, out, force))
        _print_sweep(swept, json)
        return

    from honor_training.huc.report import write_study
    from honor_training.huc.sweeps import run_study, sweeps_of

    sweeps = sweeps_of(None if figures is None else _numbers(figures))
    with campaigns.running(workers, cluster, "Points") as (executor, advance):
        study = run_study(campaign, sweeps, out, executor, retrain, advance)
    for note in study.notes:
        stderr.print(note)
    campaigns.print_written(write_study(study, out, force))
    _print_study(study, json)


def _print_sweep(swept: "Swept", json: bool) -> None:
    from honor_training.campaign.tables import sweep_tables

    if json:
        print_json({"points": swept.rows()})
        return
    for setting in swept.points:
        for caption, table in sweep_tables(
            setting, swept.summaries(setting), swept.campaign.unit()
        ):
            stdout.print(f"\n{caption}")
            print_table(table.header, table.rows)


def _print_study(study: "Study", json: bool) -> None:
    from honor_training.huc.report import baseline_of, gap_closed, gap_in_words, point_rows

    if json:
        closed = gap_closed(study.base.runs)
        print_json(
            {
                "runs": [run.row() for run in study.base.runs],
                "gap_closed": closed and {"from": closed[0], **asdict(closed[1])},
                "points": point_rows(study),
                "notes": study.notes,
            }
        )
        return
    campaigns.print_results(study.base, baseline_of(study), json=False)
    campaigns.print_sentences(gap_in_words(study.base.runs))


def _settings(texts: list[str]) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for text in texts:
        name, equals, values = (part.strip() for part in text.partition("="))
        if not (name and equals):
            raise InputError(
                f"--vary {text!r}: write a setting and its values, as in density=0.1,0.4"
            )
        settings.setdefault(name, []).extend(campaigns.list_items(values))
    return settings


def _numbers(text: str) -> list[int]:
    try:
        return [int(item) for item in text.split(",")]
    except ValueError:
        raise InputError(f"--figures: {text!r} is not a list such as 5,10") from None

"""`honor demo`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from honor_cli import campaigns, options
from honor_cli.output import print_table, stdout


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the report.")] = Path("runs/demo"),
    workers: campaigns.Workers = None,
    force: options.Force = False,
) -> None:
    """Compare honor with a3 and threshold on a busy highway and on macro cells."""
    from honor_training.campaign.runner import evaluate_all
    from honor_training.campaign.tables import columns_of, table_of
    from honor_training.report import demo

    folder = demo.demo_folder(out, force)
    folder.check()
    with campaigns.running(workers, None) as (executor, advance):
        roads = evaluate_all(demo.CAMPAIGNS, out, executor, advance)
    for results in roads:
        summaries = [replace(s, density=None) for s in results.summary(demo.BASELINE)]
        table = table_of(summaries, demo.shown(columns_of(summaries).means), qos=True)
        stdout.print(f"\n{demo.caption(results)}", soft_wrap=True)
        print_table(table.header, table.rows)
    report = demo.write_demo(roads, folder)[-1].resolve()
    campaigns.print_sentences([demo.sentence(roads), "", f"Open {report.as_uri()}"])

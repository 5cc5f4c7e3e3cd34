"""`honor tune`."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from honor.errors import InputError
from honor_cli import campaigns, options
from honor_cli.output import print_json, print_table, progress, stdout

if TYPE_CHECKING:
    from honor_training.evaluation.a3_tuning import TunedA3


def _grid_option(what: str) -> "typer.models.OptionInfo":
    option: typer.models.OptionInfo = typer.Option(metavar="N,N", help=f"For a3: {what}")
    return option


def command(
    traces: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[DIR]...", help="Traces, or their folders."),
    ] = None,
    policy: Annotated[str, typer.Option(metavar="tuned|a3", help="The rule to tune.")] = "tuned",
    max_latency_ms: options.MaxLatency = None,
    min_pdr: options.MinPdr = None,
    scenario: Annotated[
        str | None, typer.Option(help="For a3: a name or a file. [default with traces: recorded]")
    ] = None,
    density: campaigns.OneDensity = None,
    seeds: Annotated[str | None, _grid_option("tuning seeds. [default: 800-804]")] = None,
    mobility: options.Mobility = None,
    channels: options.Channels = None,
    duration: options.Duration = None,
    offsets_db: Annotated[str | None, _grid_option("a3-Offset. [default: 0,1,2,3,5,8]")] = None,
    hysteresis_db: Annotated[float | None, typer.Option(help="For a3. [default: 1]")] = None,
    ttts_ms: Annotated[
        str | None, _grid_option("times to trigger. [default: 0,40,160,320,640]")
    ] = None,
    filters_k: Annotated[
        str | None, _grid_option("filter coefficients. [default: 0,2,4,8]")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For a3: keeps the runs, to resume from.")
    ] = None,
    workers: campaigns.Workers = None,
    cluster: campaigns.ClusterAddress = None,
    as_json: options.Json = False,
) -> None:
    """Find the best settings of a rule: of `tuned` on traces, or of A3 on traces or a scenario."""
    lists = {"offsets_db": offsets_db, "ttts_ms": ttts_ms, "filters_k": filters_k}
    for_a3 = scenario, density, seeds, mobility, channels, duration, hysteresis_db, out, workers
    name = policy.strip().lower()
    if name not in ("tuned", "a3"):
        raise InputError(f"--policy: `honor tune` tunes tuned or a3, not {policy!r}")
    if name == "tuned":
        if any(value is not None for value in (*for_a3, cluster, *lists.values())):
            raise InputError("`tuned` is tuned on traces alone: the other options need --policy a3")
        if not traces:
            raise InputError("name the traces to tune on, or a scenario with --policy a3")
        _tune_tuned(traces, max_latency_ms, min_pdr, as_json)
        return

    from honor_training.evaluation.a3_front import Grid
    from honor_training.evaluation.a3_tuning import tune_a3

    if max_latency_ms is not None or min_pdr is not None:
        raise InputError("--max-latency-ms and --min-pdr are for `tuned`, not for --policy a3")
    logs = [*(traces or ()), *(channels or ())]
    if not (logs or scenario):
        raise InputError("name the traces to tune on, or a road with --scenario")
    given = {
        key: campaigns.parse_numbers(f"--{key.replace('_', '-')}", text)
        for key, text in lists.items()
        if text is not None
    }
    grid = Grid(
        **given, hysteresis_db=Grid.hysteresis_db if hysteresis_db is None else hysteresis_db
    )
    densities = None if density is None else str(density)
    road = campaigns.campaign_of(
        scenario or "recorded", "a3", None, densities, seeds or "800-804", mobility, duration, logs
    )
    with campaigns.running(workers, cluster) as (executor, advance):
        tuned = tune_a3(road, grid, out, executor, advance)
    _print_a3(tuned, as_json)


def _print_a3(tuned: "TunedA3", as_json: bool) -> None:
    from honor_training.campaign import tables
    from honor_training.campaign.findings import compared_in_words
    from honor_training.evaluation.a3_front import rrc_values, short_name

    best, rrc = tuned.best, rrc_values(tuned.best.policy)
    if as_json:
        print_json(
            {
                "policy": best.policy,
                "rrc": rrc,
                "best": asdict(best),
                "today": asdict(tuned.today),
                "front": [asdict(s) | {"rrc": rrc_values(s.policy)} for s in tuned.front],
                "grid": [tables.summary_row(summary) for summary in tuned.grid],
            }
        )
        return
    marks = {"a3": " (today)", best.policy: " (best)"}
    rows = [
        replace(s, policy=short_name(s.policy) + marks.get(s.policy, ""), density=None)
        for s in (tuned.today, *tuned.front)
    ]
    table = tables.table_of(rows, tables.columns_of(rows).means, qos=True)
    stdout.print(
        f"A3's front on {best.scenario}, of {len(tuned.grid)} settings. Means over {best.seeds} "
        f"{tuned.results.campaign.unit()}(s), with QoS against today's a3.",
        soft_wrap=True,
    )
    print_table(["Offset+hysteresis, time, filter", *table.header[1:]], table.rows)
    campaigns.print_sentences(
        [
            f"The best is {best.policy}. It {compared_in_words(best)}.",
            "In the RRC of TS 38.331, where offset and hysteresis count steps of 0.5 dB:",
            *(f"  {name} {value}" for name, value in rrc.items()),
            *tuned.edges(),
        ]
    )


def _tune_tuned(
    traces: list[Path], max_latency_ms: float | None, min_pdr: float | None, as_json: bool
) -> None:
    from honor_training.evaluation.qos import QosLimits
    from honor_training.evaluation.tuning import tune

    with progress("tuning") as update:
        trials = tune(traces, QosLimits(max_latency_ms, min_pdr), update)
    rows = [
        {
            "policy": trial.policy,
            "handover_change": trial.handover_share - 1,
            "latency_change": trial.latency_change,
            "pdr_change": trial.pdr_change,
            "qos_holds": trial.residual <= 1,
        }
        for trial in trials
    ]
    if as_json:
        print_json({"policy": trials[0].policy, "finalists": rows})
        return
    print_table(
        ("against the logs, best first", "handovers", "latency", "delivery", "QoS"),
        (
            (
                trial.policy,
                f"{trial.handover_share - 1:+.1%}",
                f"{trial.latency_change:+.1%}",
                f"{trial.pdr_change * 100:+.2f} points",
                "holds" if trial.residual <= 1 else "fails",
            )
            for trial in trials
        ),
    )

"""`honor mmwave`."""

from contextlib import closing
from typing import Annotated

import typer

from honor.errors import InputError
from honor_cli import options
from honor_cli.output import print_json, progress


def command(
    e2term: Annotated[
        str, typer.Option(metavar="IP:PORT", help="The RIC's E2 termination, which speaks E2AP 1.")
    ],
    scenario: options.Scenario = "mmwave",
    density: options.Density = 0.2,
    seed: options.Seed = 1000,
    mobility: options.Mobility = None,
    duration: options.Duration = None,
    json: options.Json = False,
) -> None:
    """Run the mmwave scenario with ns-O-RAN's own E2 nodes, for a RIC to steer."""
    from honor.metrics import Meter
    from honor_cli.runs import print_runs, run_row
    from honor_sim import RunSpec, check
    from honor_sim.mmwave.e2 import E2Run, check_sctp, parse_e2term
    from honor_sim.runs import mobility_of
    from honor_sim.scenario import Highway
    from honor_sim.scenario_file import load_scenario

    address = parse_e2term(e2term)
    road = load_scenario(scenario)
    if not isinstance(road, Highway) or road.kind != "mmwave":
        raise InputError(f"--scenario {scenario}: only `kind: mmwave` has E2 nodes of its own")
    check_sctp()
    spec = RunSpec(scenario, density, seed, mobility, duration)
    check(spec)
    traffic = mobility_of(road, spec)
    meter = Meter()
    with closing(E2Run(road, traffic, seed, address)) as run:
        with progress("Nodes subscribed") as advance:
            run.await_subscriptions(advance)
        with progress("Slots") as advance:
            for snapshot in run.snapshots():
                meter.add(snapshot)
                advance(snapshot.slot, traffic.slots)
    rows = [run_row("ric", spec, meter.result(), 0.0)]
    if json:
        print_json({"runs": rows})
    else:
        print_runs(rows)

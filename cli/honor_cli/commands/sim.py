"""`honor sim`"""

import signal
import sys
import time
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

import typer

from honor_cli import options
from honor_cli.output import print_json


def command(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Port 0 takes a free one.")
    ] = "127.0.0.1:50061",
    scenario: options.Scenario = "highway",
    density: options.Density = 0.2,
    seed: options.Seed = 1000,
    mobility: options.Mobility = None,
    channels: options.Channels = None,
    duration: options.Duration = None,
    ran_steers: options.RanSteers = False,
    a3: options.RanA3 = None,
    json: options.Json = False,
) -> None:
    """Serve a simulated radio network to `honor bridge`, over gRPC."""
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        from honor_sim import RunSpec
        from honor_sim.service import serve

        spec = RunSpec(scenario, density, seed, mobility, duration, tuple(channels or ()))
        with serve(replace(spec, ran_steers=ran_steers, a3=a3), listen) as address:
            if json:
                print_json({"address": address})
            else:
                print(f"The simulator listens on {address}")
            sys.stdout.flush()
            # A signal may land on one of gRPC's threads, and then wakes no endless wait here.
            while True:
                time.sleep(0.1)

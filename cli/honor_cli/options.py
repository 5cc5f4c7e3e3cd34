"""Options that several commands spell alike."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Scenario = Annotated[str, typer.Option(help="A built-in scenario's name, or a scenario file.")]
PolicyName = Annotated[
    str, typer.Option("--policy", help="A policy's name, or your own as package.module:Class.")
]
Model = Annotated[Path | None, typer.Option(help="An ONNX model in place of the shipped one.")]
Density = Annotated[float, typer.Option(help="Arrivals per second in each direction.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="Fixes mobility and channel.")]
Mobility = Annotated[Path | None, typer.Option(help="Your own SUMO FCD trace.")]
Channels = Annotated[
    list[Path] | None,
    typer.Option(metavar="TRACES", help="For `recorded`: traces or their folder. May be repeated."),
]
RanSteers = Annotated[
    bool, typer.Option("--ran-steers", help="The RAN's own A3 steers, and takes no controls.")
]
RanA3 = Annotated[
    str | None,
    typer.Option("--a3", metavar="a3[...]", help="With --ran-steers. [default: the scenario's a3]"),
]
Duration = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Stop after this much simulated time.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Traces = Annotated[list[Path], typer.Argument(metavar="DIR...", help="Traces, or their folders.")]
MaxLatency = Annotated[
    float | None,
    typer.Option(min=0.001, max=1e5, help="Limit on mean latency. Default: 5% above the logs'."),
]
MinPdr = Annotated[
    float | None,
    typer.Option(
        min=0.001, max=1, help="Limit on delivery, as a fraction. Default: 0.002 below the logs'."
    ),
]
MaxFailures = Annotated[
    float | None,
    typer.Option(min=0, max=1e5, help="Limit on a UE's failures in an hour. Default: the logs'."),
]
FilterK = Annotated[
    float | None,
    typer.Option(min=0, max=19, help="The filter coefficient of the UEs that made the logs."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Also replace files that this job did not write.")
]
Stack = Annotated[
    Literal["oai", "ocudu"] | None,
    typer.Option(case_sensitive=False, help="Play this stack's CU, on macro or recorded."),
]

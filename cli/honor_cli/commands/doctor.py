"""`honor doctor`: why does nothing happen?"""

import os
from dataclasses import asdict
from typing import Annotated

import typer

from honor_cli import options
from honor_cli.output import print_json
from honor_cli.xapp_options import Assignments, Config


def command(
    config: Config = None,
    assignments: Assignments = None,
    timeout: Annotated[
        float, typer.Option(min=0.1, metavar="SECONDS", help="How long to wait for each service.")
    ] = 5.0,
    as_json: options.Json = False,
) -> None:
    """Check the RIC and its nodes with the xApp's settings, and draft the cell map.

    Exits with 1 if a check fails.
    """
    import asyncio
    import logging

    import yaml

    from honor.service.config import load_settings
    from honor.service.diagnosis import diagnose

    logging.getLogger("honor").setLevel(logging.ERROR)  # Its warnings come back as findings.
    settings = load_settings(config, os.environ, assignments or ())
    diagnosis = asyncio.run(diagnose(settings, timeout))
    if as_json:
        print_json({"healthy": diagnosis.healthy, **asdict(diagnosis)})
    else:
        for finding in diagnosis.findings:
            line = f"{finding.verdict.upper():5}{finding.topic}: {finding.text}"
            # Names come from the network, and must not drive the terminal.
            print("".join(char if char.isprintable() else "?" for char in line))
        if diagnosis.draft:
            print("\n# A draft of the cell map. Put `cells` in the order of the RSUs on the road.")
            print(yaml.safe_dump(diagnosis.draft, sort_keys=False), end="")
    raise typer.Exit(0 if diagnosis.healthy else 1)

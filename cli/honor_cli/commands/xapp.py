"""`honor xapp`: the xApp as its own process."""

import json
import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from honor_cli import options
from honor_cli.output import print_json
from honor_cli.xapp_options import Assignments, Config


class Document(StrEnum):
    SETTINGS = "settings"
    SCHEMA = "schema"
    POLICY_TYPE = "policy-type"
    PREFERENCE_TYPE = "preference-type"
    DESCRIPTOR = "descriptor"


def command(
    config: Config = None,
    assignments: Assignments = None,
    policy: Annotated[
        str | None, typer.Option(help="A policy's name, or your own as package.module:Class.")
    ] = None,
    model: options.Model = None,
    record: Annotated[Path | None, typer.Option(help="Record traces in this folder.")] = None,
    steer: Annotated[
        bool | None,
        typer.Option(
            "--steer/--decide-only", help="Send handovers, or (by default) only log them."
        ),
    ] = None,
    document: Annotated[
        Document | None, typer.Option("--print", help="Print this as JSON, and do not start.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the last status on exit.")] = False,
) -> None:
    """Run the xApp on a near-RT RIC until SIGTERM or Ctrl-C."""
    import asyncio

    from honor.oam.logs import log_as_platform
    from honor.ric.osc.descriptor import descriptor
    from honor.service.a1.policy_type import policy_type
    from honor.service.a1.preference_type import preference_type
    from honor.service.app import serve
    from honor.service.config import load_settings
    from honor.service.schema import json_schema

    settings = load_settings(
        config,
        os.environ,
        assignments or (),
        policy=policy,
        model=model,
        record_dir=record,
        decide_only=None if steer is None else not steer,
    )
    if document:
        documents = {
            Document.SETTINGS: settings.model_dump(mode="json"),
            Document.SCHEMA: json_schema(type(settings)),
            Document.POLICY_TYPE: policy_type(settings.a1_policy_type),
            Document.PREFERENCE_TYPE: preference_type(settings.a1_preference_type),
            Document.DESCRIPTOR: descriptor(settings),
        }
        print(json.dumps(documents[document], indent=2))
        return
    log_as_platform(settings.name, settings.log_level)
    status = asyncio.run(serve(settings))
    if as_json:
        print_json(status)

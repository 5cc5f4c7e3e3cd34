"""`honor bridge`"""

import json
import logging
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from honor.errors import InputError
from honor_cli import options
from honor_cli.output import print_json

DEFAULT_HTTP_PORT = 8088


def _port(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(min=0, max=65535, metavar="PORT", help=help)
    return option


def _address(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="HOST:PORT", help=help)
    return option


def command(
    sim: Annotated[str | None, _address("The `honor sim` whose RSUs become E2 nodes.")] = None,
    speed: Annotated[str, typer.Option(help="A multiple of real time, or max: lock step.")] = "1",
    at_end: Annotated[
        str, typer.Option(metavar="exit|wait|repeat", help="What to do when the traffic ends.")
    ] = "exit",
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    advertise: Annotated[
        str | None, typer.Option(metavar="NAME", help="The name that xApps dial, if not --host.")
    ] = None,
    http_port: Annotated[
        list[int] | None,
        _port(f"For every REST service; may repeat. [default: {DEFAULT_HTTP_PORT}]"),
    ] = None,
    rmr_port: Annotated[int, _port("For RMR messages from xApps.")] = 38000,
    route_port: Annotated[int, _port("Where xApps take route tables; 0: where they ask.")] = 4561,
    seed_routes: Annotated[
        bool, typer.Option("--seed-routes", help="xApps bring route files and need not register.")
    ] = False,
    service_names: Annotated[
        str | None,
        typer.Option(metavar="HOST", help="Give xApps their Service names, all at this host."),
    ] = None,
    redis: Annotated[str | None, _address("A Redis to keep the R-NIB in.")] = None,
    e2_port: Annotated[int | None, _port("Accept other E2 nodes over SCTP here.")] = None,
    e2term: Annotated[str | None, _address("A real E2 termination, for the stand-in RIC.")] = None,
    stack: options.Stack = None,
    report_file: Annotated[
        Path | None, typer.Option(help="A new file for that CU's statistics or log.")
    ] = None,
    ric: Annotated[
        Literal["osc", "flexric"],
        typer.Option(case_sensitive=False, help="The RIC to stand in for, or the one at --e2term."),
    ] = "osc",
    e2ap: Annotated[
        int | None, typer.Option(min=1, max=3, help="FlexRIC's E2AP version; the stand-in's is 2.")
    ] = None,
    e42_port: Annotated[int, _port("For xApps of the stand-in FlexRIC.")] = 36422,
    e42_sctp: Annotated[
        bool, typer.Option("--e42-sctp", help="Serve that port over SCTP, in place of TCP.")
    ] = False,
    baseline: Annotated[
        str | None, typer.Option(help="A policy to steer a twin of the run, for the live page.")
    ] = None,
    xapp_http: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Where the live page gets the xApp's decisions."),
    ] = None,
    ports_file: Annotated[
        Path | None, typer.Option(help="Write the ports here as JSON: 0 takes a free one.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Log only warnings.")] = False,
    as_json: options.Json = False,
) -> None:
    """Serve a simulator's RSUs as E2 nodes, to a stand-in RIC or a real one."""
    from honor_bridge.address import parse_address
    from honor_bridge.bridge import Bridge
    from honor_bridge.flexric.stand_in import RicAborted
    from honor_bridge.nodes.traffic import remote_runs
    from honor_bridge.settings import BridgeSettings, parse_at_end, parse_speed
    from honor_bridge.tasks import run_until_signal
    from honor_bridge.twin import Twin, remote_twins
    from honor_bridge.view import View

    settings = BridgeSettings(
        speed=parse_speed(speed),
        at_end=parse_at_end(at_end),
        host=host,
        advertise=advertise,
        http_ports=tuple(http_port or [DEFAULT_HTTP_PORT]),
        rmr_port=rmr_port,
        route_port=route_port,
        seed_routes=seed_routes,
        service_names=service_names,
        redis=None if redis is None else parse_address(redis, "--redis"),
        e2_port=e2_port,
        e2term=None if e2term is None else parse_address(e2term, "--e2term"),
        stack=stack,
        report_file=report_file,
        ric=ric,
        e2ap=e2ap,
        e42_port=e42_port,
        e42_sctp=e42_sctp,
    )
    if sim is not None:
        simulator = parse_address(sim, "--sim")
        twin = Twin(baseline, remote_twins(simulator, baseline)) if baseline else None
        xapp = None if xapp_http is None else parse_address(xapp_http, "--xapp-http")
        bridge = Bridge(settings, remote_runs(simulator), view=View(twin, xapp))
    elif baseline:
        raise InputError("--baseline steers a twin of the simulator's run, and needs --sim")
    else:
        bridge = Bridge(settings, None)

    def write_ports() -> None:
        try:
            if ports_file:
                ports_file.write_text(json.dumps(bridge.ports))
        except OSError as error:
            raise InputError(f"--ports-file {ports_file}: {error.strerror}") from error

    level = logging.WARNING if quiet else logging.INFO
    logging.basicConfig(level=level, format="%(asctime)s bridge %(levelname)s %(message)s")
    try:
        run_until_signal(bridge.run(write_ports))
    except ConnectionError as error:
        sys.exit(f"honor: lost the simulator: {error}")
    except RicAborted as error:
        sys.exit(f"honor: {error}")
    if as_json:
        print_json(bridge.status())

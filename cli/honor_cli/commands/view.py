"""`honor view`"""

import asyncio
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from honor_cli import options
from honor_cli.output import print_json, stderr

if TYPE_CHECKING:
    from honor.oam.live.playback import Playback


def command(
    trace: Annotated[Path, typer.Argument(help="A trace, or the folder of one recording.")],
    start: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Begin this far into the trace.")
    ] = 0.0,
    baseline: Annotated[
        str | None, typer.Option(help="The shadow. By default a3, or a paper's own on its road.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Play a trace back on the live page, until Ctrl-C."""
    from honor.oam.live.playback import Playback
    from honor.traces import open_trace

    with redirect_stdout(sys.stderr):  # What a user's policy prints stays out of the JSON.
        playback = Playback(open_trace(trace), start, baseline)
    if playback.next_start_s is not None:
        stderr.print(
            f"The trace is longer than a page: go on with --start {playback.next_start_s:.12g}"
        )
    asyncio.run(_serve(playback, host, port, as_json))


async def _serve(playback: "Playback", host: str, port: int, as_json: bool) -> None:
    from honor.oam.live.routes import page_url

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with playback.served(host, port) as taken:
        url = page_url(host, taken)
        if as_json:
            print_json({"url": url, "next_start_s": playback.next_start_s})
        else:
            print(f"Open {url} in a browser. Ctrl-C ends it.")
        sys.stdout.flush()
        await stop.wait()

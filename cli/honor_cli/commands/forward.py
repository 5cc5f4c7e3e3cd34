"""`honor forward`"""

import asyncio
import logging
import signal
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from honor.errors import InputError
from honor_cli import options
from honor_cli.output import print_json, stderr


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="OAI's nrRRC_stats.log, or OCUDU's CU log.")
    ],
    stack: Annotated[
        Literal["oai", "ocudu"], typer.Option(case_sensitive=False, help="Who writes the file.")
    ],
    host: Annotated[
        str, typer.Option(help="The address to listen on. Whoever reaches it sees the UEs' ids.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 36490,
    as_json: options.Json = False,
) -> None:
    """Run beside a CU, and pass the measurement reports in its file to an xApp elsewhere."""
    from honor.sources.forwarder import forward, open_file

    if not file.parent.is_dir() or (file.exists() and not file.is_file()):
        raise InputError(f"{file} is no file, and its folder must exist for the CU to write it")

    def listening(taken: int) -> None:
        if as_json:
            print_json({"host": host, "port": taken})
        else:
            stderr.print(f"Forwarding {file} on {host}:{taken}")

    async def serve() -> None:
        with closing(open_file(stack, file)) as feed, suppress(asyncio.CancelledError):
            task = asyncio.create_task(forward(stack, feed, host, port, listening))
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
            await task

    logging.basicConfig(level=logging.INFO, format="%(asctime)s forward %(levelname)s %(message)s")
    asyncio.run(serve())

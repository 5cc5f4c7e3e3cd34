"""The xApp's HTTP port. Nothing on it changes how the xApp steers."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder

from honor.errors import cannot_listen

MAX_BODY_BYTES = 64 << 10
STATUS_PATH = "/ric/v1/status"


def web_app(status: Callable[[], dict[str, Any]], registry: CollectorRegistry) -> web.Application:
    # Readiness cannot wait for routes or reports: both come in through the pod's Service.
    async def healthy(request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def reports(request: web.Request) -> web.Response:
        fresh = status()["fresh"]
        return web.json_response({"fresh": fresh}, status=200 if fresh else 503)

    async def show_status(request: web.Request) -> web.Response:
        return web.json_response(status())

    async def metrics(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": content_type})

    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app.add_routes(
        [
            web.get("/ric/v1/health/alive", healthy),
            web.get("/ric/v1/health/ready", healthy),
            web.get("/ric/v1/health/reports", reports),
            web.get(STATUS_PATH, show_status),
            web.get("/ric/v1/metrics", metrics),
            web.get("/metrics", metrics),
        ]
    )
    return app


@asynccontextmanager
async def served(app: web.Application, host: str, port: int) -> AsyncIterator[int]:
    """Gives the port that was taken."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1.0)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise cannot_listen("HTTP", host, port, error) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()

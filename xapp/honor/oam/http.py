"""The xApp's HTTP port. Nothing on it changes how the xApp steers."""

from collections.abc import Callable
from typing import Any

from aiohttp import web
from prometheus_client import CollectorRegistry
from prometheus_client.exposition import choose_encoder
from pydantic import ValidationError

from honor.documents import explain
from honor.ric.osc.appmgr import CONFIG_PATH, config_answer
from honor.ric.osc.submgr import NOTIFICATION_PATH, Notification

MAX_BODY_BYTES = 64 << 10
STATUS_PATH = "/ric/v1/status"


def web_app(
    status: Callable[[], dict[str, Any]],
    descriptor: Callable[[], dict[str, Any]],
    notified: Callable[[Notification], None],
    registry: CollectorRegistry,
) -> web.Application:
    # Readiness cannot wait for routes or reports: both come in through the pod's Service.
    async def healthy(request: web.Request) -> web.Response:
        return web.json_response({"status": "ok"})

    async def reports(request: web.Request) -> web.Response:
        fresh = status()["fresh"]
        return web.json_response({"fresh": fresh}, status=200 if fresh else 503)

    async def show_status(request: web.Request) -> web.Response:
        return web.json_response(status())

    async def config(request: web.Request) -> web.Response:
        return web.json_response(config_answer(descriptor()))

    async def metrics(request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(registry), headers={"Content-Type": content_type})

    async def notification(request: web.Request) -> web.Response:
        try:
            notified(Notification.model_validate_json(await request.read()))
        except ValidationError as error:
            raise web.HTTPBadRequest(text=explain(error)) from None
        return web.json_response({})  # Anything but 200 makes the manager send it again.

    app = web.Application(client_max_size=MAX_BODY_BYTES)
    app.add_routes(
        [
            web.get("/ric/v1/health/alive", healthy),
            web.get("/ric/v1/health/ready", healthy),
            web.get("/ric/v1/health/reports", reports),
            web.get(STATUS_PATH, show_status),
            web.get(CONFIG_PATH, config),
            web.get("/ric/v1/metrics", metrics),
            web.get("/metrics", metrics),
            web.post(NOTIFICATION_PATH, notification),
        ]
    )
    return app

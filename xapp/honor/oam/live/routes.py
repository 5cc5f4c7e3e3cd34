"""The page's files and its feed, under /live/. All of it is GET."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from aiohttp import web

from honor.oam.live.feed import Cursor

PAGE_PATH = "/live/"
FEED_PATH = "/live/feed"
_FILES = Path(__file__).parent / "page"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    # The browser itself then refuses other hosts, inline scripts and any string used as markup.
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def page_url(host: str, port: int) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{port}{PAGE_PATH}"


def live_routes(answer: Callable[[Cursor], Awaitable[str]]) -> list[web.RouteDef]:
    files = {
        path.name: path.read_text("utf-8") for path in _FILES.iterdir() if path.suffix in _TYPES
    }

    async def to_page(request: web.Request) -> web.Response:
        raise web.HTTPFound("live/")  # Relative, as are the page's own links: a proxy may prefix.

    async def file(request: web.Request) -> web.Response:
        name = request.match_info.get("name", "index.html")
        if name not in files:
            raise web.HTTPNotFound
        kind = _TYPES[Path(name).suffix]
        return web.Response(text=files[name], content_type=kind, headers=_HEADERS)

    async def feed(request: web.Request) -> web.Response:
        query = request.query
        try:
            count, revision = int(query.get("count", 0)), int(query.get("revision", 0))
        except ValueError:
            raise web.HTTPBadRequest(text="count and revision must be whole numbers") from None
        has = query.get("feed", ""), count, query.get("listing", ""), revision
        cursor = Cursor(*has, wants_frames=query.get("frames") != "none")
        return web.json_response(text=await answer(cursor), headers=_HEADERS)

    return [
        web.get("/", to_page),
        web.get(PAGE_PATH.rstrip("/"), to_page),
        web.get(PAGE_PATH, file),
        web.get(FEED_PATH, feed),
        web.get(PAGE_PATH + "{name}", file),
    ]

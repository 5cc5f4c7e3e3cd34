from contextlib import asynccontextmanager

import pytest
import pytest_asyncio

from scripted_ric import started
from support import missing, program

PATIENCE_MS = 60_000
DESK = {"viewport": {"width": 1200, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


@pytest.fixture
async def ric():
    async with started() as ric:
        yield ric


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def visit():
    """Opens a page in the system's Chromium. On leaving it, checks that it only ever sent GET,
    to its own server, and that no script failed."""
    try:
        from playwright.async_api import async_playwright, expect
    except ImportError:
        missing("playwright is not installed")
    expect.set_options(timeout=PATIENCE_MS)
    options = {
        "executable_path": program("chromium"),
        "args": ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        "timeout": 4 * PATIENCE_MS,
    }
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(**options)

        @asynccontextmanager
        async def visit(url, phone=False):
            page = await browser.new_page(**(PHONE if phone else DESK))
            page.set_default_timeout(PATIENCE_MS)
            requests, errors = [], []
            page.on("request", lambda request: requests.append(request))
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda said: "Policy" in said.text and errors.append(said.text))
            try:
                await page.goto(url)
                yield page, expect
            finally:
                await page.close()
                assert not errors
            origin = "/".join(url.split("/")[:3]) + "/"
            assert {(r.method, r.url.startswith(origin)) for r in requests} == {("GET", True)}

        yield visit
        await browser.close()

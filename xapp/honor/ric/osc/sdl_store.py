"""State that outlives a restart, in the platform's Redis. Nothing ever waits for it."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import redis
from pydantic import BaseModel, ValidationError
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import Sentinel
from redis.backoff import NoBackoff

from honor.documents import explain
from honor.ric.interface import ReportProblem, State, StoreError
from honor.ric.osc.sdl import sdl_key
from honor.ric.osc.subscriptions import Subscriptions

FORMAT = 1
STATE_KEY = "state"
TIMEOUT_S = 2.0
CHANGE_INTERVAL_S = 0.2
REWRITE_INTERVAL_S = 2.0  # The platform's Redis keeps nothing on disk, and comes back empty.


class _Own(BaseModel):
    subscriptions: dict[str, str] = {}


def connect(host: str, port: int, sentinel_port: int | None = None, master: str = "") -> Redis:
    # Every Redis speaks RESP 2. redis-py 4, which ricxappframe pins, has no such option.
    options: dict[str, Any] = {"protocol": 2} if int(redis.VERSION[0]) >= 5 else {}
    options["retry"] = Retry(NoBackoff(), 0)  # We retry ourselves, and want the cause at once.
    if sentinel_port is None:
        return Redis(host=host, port=port, **options)
    sentinel = Sentinel([(host, sentinel_port)], sentinel_kwargs=options, **options)
    client: Redis = sentinel.master_for(master)
    return client


class SdlStore:
    """One JSON object under the key `state` of the xApp's SDL namespace.

    Beside the xApp's own state it holds the subscriptions, to delete those that a crash left.
    """

    def __init__(
        self, client: Redis, namespace: str, subscriptions: Subscriptions, report: ReportProblem
    ) -> None:
        self.tried = asyncio.Event()
        self._client = client
        self._key = sdl_key(namespace, STATE_KEY)
        self._subscriptions = subscriptions
        self._report = report
        self._current: Callable[[], State] | None = None

    async def read(self) -> bytes:
        stored: bytes = await self._command("GET", self._key) or b'{"format": %d}' % FORMAT
        try:
            version = json.loads(stored)["format"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise StoreError(
                f"{self._key} is not HONOR's state: delete it, or rename the xApp"
            ) from error
        if version != FORMAT:
            raise StoreError(f"{self._key} has format {version}, not {FORMAT}, and is left alone")
        return stored

    async def keep(
        self, restore: Callable[[bytes], Awaitable[None]], current: Callable[[], State]
    ) -> None:
        written, written_at = None, 0.0
        loop = asyncio.get_running_loop()
        while True:
            try:
                if self._current is None:
                    await self._restore(restore)
                    self._current = current
                self.tried.set()
                state = self._encoded(current)
                if state != written or loop.time() - written_at > REWRITE_INTERVAL_S:
                    await self._command("SET", self._key, state)
                    written, written_at = state, loop.time()
                    self._report("Redis", None)
            except StoreError as error:
                self.tried.set()
                self._report("Redis", error)
                await asyncio.sleep(1.0)
            await asyncio.sleep(CHANGE_INTERVAL_S)

    async def save(self) -> None:
        """Does nothing until the earlier state was read, which it would destroy."""
        if self._current:
            with suppress(StoreError):
                await self._command("SET", self._key, self._encoded(self._current))

    async def close(self) -> None:
        with suppress(redis.RedisError, OSError):
            await self._client.connection_pool.disconnect()

    async def _restore(self, restore: Callable[[bytes], Awaitable[None]]) -> None:
        stored = await self.read()
        try:
            own = _Own.model_validate_json(stored)
            await restore(stored)
        except ValidationError as error:
            raise StoreError(f"the stored state is damaged: {explain(error)}") from None
        self._subscriptions.inherit(own.subscriptions)

    def _encoded(self, current: Callable[[], State]) -> bytes:
        state = {"format": FORMAT, "subscriptions": self._subscriptions.held, **current()}
        return json.dumps(state).encode()

    async def _command(self, *words: str | bytes) -> Any:
        try:
            async with asyncio.timeout(TIMEOUT_S):
                return await self._client.execute_command(*words)  # type: ignore[no-untyped-call]
        except (redis.RedisError, OSError) as error:
            await self.close()  # An answer may still be on its way.
            raise StoreError(f"Redis cannot be used: {str(error) or 'no answer'}") from error

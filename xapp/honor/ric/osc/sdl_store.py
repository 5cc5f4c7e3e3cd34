"""State that outlives a restart, in the platform's Redis. Nothing ever waits for it."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

import redis
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import Sentinel
from redis.backoff import NoBackoff

from honor.ric.osc.sdl import sdl_key

FORMAT = 1
STATE_KEY = "state"
TIMEOUT_S = 2.0
CHANGE_INTERVAL_S = 0.2
REWRITE_INTERVAL_S = 2.0  # The platform's Redis keeps nothing on disk, and comes back empty.

State = Mapping[str, Any]


class StoreError(Exception):
    pass


def connect(host: str, port: int, sentinel_port: int | None = None, master: str = "") -> Redis:
    # Every Redis speaks RESP 2. redis-py 4, which ricxappframe pins, has no such option.
    options: dict[str, Any] = {"protocol": 2} if int(redis.VERSION[0]) >= 5 else {}
    options["retry"] = Retry(NoBackoff(), 0)  # We retry ourselves, and want the cause at once.
    if sentinel_port is None:
        return Redis(host=host, port=port, **options)
    sentinel = Sentinel([(host, sentinel_port)], sentinel_kwargs=options, **options)
    client: Redis = sentinel.master_for(master)
    return client


def _encoded(state: State) -> bytes:
    return json.dumps({"format": FORMAT, **state}).encode()


class Store:
    """One JSON object under the key `state` of the xApp's SDL namespace."""

    def __init__(self, client: Redis, namespace: str) -> None:
        self.tried = asyncio.Event()
        """The first attempt to read has ended, well or badly."""
        self._client = client
        self._key = sdl_key(namespace, STATE_KEY)
        self._restored = False

    async def read(self) -> bytes:
        stored: bytes = await self._command("GET", self._key) or _encoded({})
        try:
            version = json.loads(stored)["format"]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise StoreError(
                f"{self._key} is not HONOR's state: delete it, or rename the xApp"
            ) from error
        if version != FORMAT:
            raise StoreError(f"{self._key} has format {version}, not {FORMAT}, and is left alone")
        return stored

    async def write(self, state: State) -> None:
        """Does nothing until the earlier state was read, which it would destroy."""
        if self._restored:
            await self._command("SET", self._key, _encoded(state))

    async def keep(
        self,
        restore: Callable[[bytes], Awaitable[None]],
        current: Callable[[], State],
        report: Callable[[StoreError | None], None],
    ) -> None:
        """Restore once, as soon as Redis answers, and then follow every change."""
        written, written_at = None, 0.0
        loop = asyncio.get_running_loop()
        while True:
            try:
                if not self._restored:
                    await restore(await self.read())
                    self._restored = True
                self.tried.set()
                state = current()
                if state != written or loop.time() - written_at > REWRITE_INTERVAL_S:
                    await self.write(state)
                    written, written_at = state, loop.time()
                    report(None)
            except StoreError as error:
                self.tried.set()
                report(error)
                await asyncio.sleep(1.0)
            await asyncio.sleep(CHANGE_INTERVAL_S)

    async def close(self) -> None:
        with suppress(redis.RedisError, OSError):
            await self._client.connection_pool.disconnect()

    async def _command(self, *words: str | bytes) -> Any:
        try:
            async with asyncio.timeout(TIMEOUT_S):
                return await self._client.execute_command(*words)  # type: ignore[no-untyped-call]
        except (redis.RedisError, OSError) as error:
            await self.close()  # An answer may still be on its way.
            raise StoreError(f"Redis cannot be used: {str(error) or 'no answer'}") from error

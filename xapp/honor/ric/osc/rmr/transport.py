"""What every RMR transport offers."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from honor.errors import InputError
from honor.ric.osc.rmr.frames import Message

SEED_INTERVAL_S = 60.0  # As librmr's `rtc_file`.

Handler: TypeAlias = Callable[[Message], None]
Lost: TypeAlias = Callable[[], None] | None

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class RmrConfig:
    host: str = "127.0.0.1"
    """The name under which peers reach us (`RMR_SRC_ID`)."""
    listen: str = "127.0.0.1"
    port: int = 0
    """0 takes a free port."""
    route_port: int | None = None
    """Where the routing manager pushes tables. `None` takes none."""
    seed_table: str = ""
    """The text of a first route table (`RMR_SEED_RT`)."""
    route_manager: str | None = None
    """`host:port` to ask for a table until one comes (`RMR_RTG_SVC`)."""
    read_seed: Callable[[], str] | None = None
    """Reads `seed_table` again from its file, or raises `InputError`."""

    async def edited_seeds(self) -> AsyncIterator[str]:
        """The seed table's text, each time that its file has changed."""
        last = self.seed_table
        while self.read_seed:
            await asyncio.sleep(SEED_INTERVAL_S)
            try:
                text = await asyncio.to_thread(self.read_seed)
            except InputError as error:
                log.warning("The routes stay as they are: %s", error)
                continue
            if text != last:
                last = text
                yield text


class Transport(Protocol):
    """Messages to one address arrive in the order sent. No method blocks."""

    port: int
    route_port: int | None

    @property
    def has_routes(self) -> bool: ...

    async def start(self) -> None:
        """Listen, and call the handler on the event loop with each message."""

    def reaches(self, mtype: int, meid: str) -> bool:
        """False if it is known beforehand that such a message has no route."""

    def send(self, message: Message, *, ttl_s: float | None = None, lost: Lost = None) -> bool:
        """Send by the route table. False if it is plain at once that there is no route.

        A message that must wait longer than `ttl_s` for a connection is dropped. `lost` is
        called, now or later, for one that finds no route or no connection in time.
        """

    def reply(self, request: Message, mtype: int, payload: bytes) -> None:
        """Return to the sender, with the request's ids."""

    async def close(self) -> None: ...

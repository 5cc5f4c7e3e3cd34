"""Keeps the node records in Redis, where the E2 manager keeps them (e2mgr `rNibWriter.go`)."""

import asyncio
import logging
from collections import deque
from contextlib import suppress

from redis import RedisError
from redis.asyncio import Redis

from honor.ric.osc.sdl import RNIB_NAMESPACE, sdl_key
from honor_bridge.address import Address
from honor_bridge.ric import rnib_pb2 as rnib
from honor_bridge.ric.inventory import Inventory, identity
from honor_bridge.tasks import signalled

CHECK_S = 2.0
TIMEOUT_S = 5.0
_MAX_UNSENT_EVENTS = 4096
_CHANNEL = sdl_key(RNIB_NAMESPACE, "RAN_CONNECTION_STATUS_CHANGE")

log = logging.getLogger(__name__)


class RnibWriter:
    """Redis may start late, stop or lose its data: the records are written again."""

    def __init__(self, address: Address, inventory: Inventory) -> None:
        self._address = address
        self._records = inventory.records
        self._events: deque[str] = deque(maxlen=_MAX_UNSENT_EVENTS)
        self._changed = asyncio.Event()
        self._redis = Redis(host=address.host, port=address.port)
        inventory.watchers.append(self._note)

    def _note(self, record: rnib.NodebInfo) -> None:
        status = rnib.ConnectionStatus.Name(record.connection_status)
        self._events.append(f"{record.ran_name}_{status}")
        self._changed.set()

    async def run(self) -> None:
        failing = False
        while True:
            try:
                await self._write()
                failing = False
            except (RedisError, OSError) as error:
                if not failing:
                    log.warning("Cannot write the R-NIB to Redis at %s: %r", self._address, error)
                failing = True
            await signalled(self._changed, CHECK_S)

    async def close(self) -> None:
        with suppress(RedisError, OSError):
            await self._write()
        await self._redis.connection_pool.disconnect()

    async def _write(self) -> None:
        names = [sdl_key(RNIB_NAMESPACE, f"RAN:{name}") for name in self._records]
        async with asyncio.timeout(TIMEOUT_S):
            if not names or (not self._events and await self._redis.exists(*names) == len(names)):
                return
            events = list(self._events)
            batch = self._redis.pipeline(transaction=True)
            for record in self._records.values():
                kind = rnib.NodebInfo.Type.Name(record.node_type)
                parts = [kind, record.global_nb_id.plmn_id, record.global_nb_id.nb_id]
                if bool(record.cu_up_id) != bool(record.du_id):
                    parts.append(record.cu_up_id or record.du_id)
                for key in (f"RAN:{record.ran_name}", ":".join(parts)):
                    batch.set(sdl_key(RNIB_NAMESPACE, key), record.SerializeToString())
                # A member of the set holds the status, so each other status must go.
                group, member = sdl_key(RNIB_NAMESPACE, kind), identity(record)
                for status in (rnib.CONNECTED, rnib.DISCONNECTED, rnib.UNDER_RESET):
                    member.connection_status = status
                    change = batch.sadd if status == record.connection_status else batch.srem
                    change(group, member.SerializeToString())
            for event in events:
                batch.publish(_CHANNEL, event)
            try:
                await batch.execute()
            except TypeError as error:
                # redis-py 4.3.6, which ricxappframe pins, fails so as it handles a cancellation.
                if not isinstance(error.__context__, asyncio.CancelledError):
                    raise
                await self._redis.connection_pool.disconnect()
                raise error.__context__ from None
        for _ in events:
            self._events.popleft()

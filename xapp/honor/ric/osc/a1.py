"""What the A1 mediator and an xApp say to each other (`pkg/rmr` of the mediator)."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, Field, JsonValue, TypeAdapter, ValidationError

from honor.documents import explain
from honor.rest import PlatformError, Service
from honor.ric.interface import A1, PolicyChange, PolicyId
from honor.ric.osc.rmr import Message, MessageType, Transport

QUERY_INTERVAL_S = 2.0
MAX_WAITING_REQUESTS = 1024
MAX_LISTED = 1024
_TYPES_PATH = "/A1-P/v2/policytypes"
_IDS = TypeAdapter(list[str] | None)
_TYPES = TypeAdapter(list[int] | None)
_OBJECT = TypeAdapter(dict[str, JsonValue])

log = logging.getLogger(__name__)


class PolicyRequest(BaseModel):
    operation: Literal["CREATE", "UPDATE", "DELETE"]
    policy_type_id: int
    policy_instance_id: str = Field(min_length=1, max_length=256)
    payload: JsonValue = ""
    """JSON inside a string. Mediators before the Go one sent the object itself."""

    @property
    def change(self) -> PolicyChange:
        text = self.payload if isinstance(self.payload, str) else json.dumps(self.payload)
        policy = PolicyId(self.policy_type_id, self.policy_instance_id)
        return PolicyChange(policy, None if self.operation == "DELETE" else text)


def policy_response(change: PolicyChange, handler: str, refusal: str | None) -> Message:
    """The mediator casts these four fields unchecked, and shows only `OK` as enforced."""
    done = "DELETED" if change.text is None else "OK"
    response = {
        "policy_type_id": change.id.type,
        "policy_instance_id": change.id.instance,
        "handler_id": handler,
        "status": "ERROR" if refusal else done,
    }
    payload = json.dumps(response | ({"reason": refusal} if refusal else {})).encode()
    return Message(MessageType.A1_POLICY_RESP, payload)


def policy_query(policy_type: int) -> Message:
    """Asks for a CREATE of each instance. With no instance, nothing comes back."""
    payload = json.dumps({"policy_type_id": policy_type}).encode()
    return Message(MessageType.A1_POLICY_QUERY, payload)


class A1Mediator(Service):
    title = "A1 mediator"

    async def types(self) -> set[int]:
        return set(self._parse(_TYPES, await self._call("GET", _TYPES_PATH)) or ())

    async def schema(self, policy_type: int) -> JsonValue:
        """`None` if it has no such type, or cannot read the one that it has stored."""
        answer = await self._get(f"{_TYPES_PATH}/{policy_type}")
        return None if answer is None else self._parse(_OBJECT, answer).get("create_schema")

    async def instances(self, policy_type: int) -> list[str]:
        """The list is also empty for a type that does not exist."""
        answer = await self._call("GET", f"{_TYPES_PATH}/{policy_type}/policies")
        return sorted(self._parse(_IDS, answer) or ())

    async def body(self, policy: PolicyId) -> str | None:
        answer = await self._get(_path(policy))
        return None if answer is None else json.dumps(self._parse(_OBJECT, answer))

    async def is_enforced(self, policy: PolicyId) -> bool:
        status = self._parse(_OBJECT, await self._call("GET", f"{_path(policy)}/status"))
        return status.get("enforceStatus") == "ENFORCED"

    async def _get(self, path: str) -> bytes | None:
        try:
            return await self._call("GET", path)
        except PlatformError as error:
            if error.status != 404:
                raise
            return None


def _path(policy: PolicyId) -> str:
    return f"{_TYPES_PATH}/{policy.type}/policies/{quote(policy.instance, safe='')}"


class RmrA1(A1):
    """Takes the mediator's requests one at a time, and answers each."""

    def __init__(
        self,
        transport: Transport,
        handler: str,
        type_ids: Sequence[int],
        mediator: A1Mediator | None,
    ) -> None:
        self._transport = transport
        self._handler = handler
        self._type_ids = type_ids
        self._mediator = mediator
        self._requests: asyncio.Queue[Message] = asyncio.Queue(MAX_WAITING_REQUESTS)
        self._queries_left = 1

    def receive(self, message: Message) -> None:
        try:
            self._requests.put_nowait(message)
        except asyncio.QueueFull:
            log.warning("Dropped an A1 request: %d are waiting", self._requests.qsize())

    def ask_again(self) -> None:
        self._queries_left = max(self._queries_left, 1)

    def platform_is_new(self) -> None:
        self._queries_left = 3  # It may take a moment to route them.

    async def policies(self) -> dict[PolicyId, str] | None:
        if self._mediator is None:
            return None
        found = {}
        for type_id in self._type_ids:
            names = await self._mediator.instances(type_id)
            if len(names) > MAX_LISTED:
                raise PlatformError(f"{self._mediator} has over {MAX_LISTED} policies of one type")
            for policy in (PolicyId(type_id, name) for name in names):
                if (text := await self._mediator.body(policy)) is None:
                    return None  # It is being deleted. Only the list may say that it is gone.
                found[policy] = text
        return found

    def answer(self, change: PolicyChange, refusal: str | None) -> None:
        self._transport.send(policy_response(change, self._handler, refusal))

    async def serve(self, apply: Callable[[PolicyChange], Awaitable[str | None]]) -> None:
        while True:
            message = await self._requests.get()
            try:
                request = PolicyRequest.model_validate_json(message.payload)
            except ValidationError as error:
                log.warning("Skipped an A1 request: %s", explain(error))
                continue
            if request.policy_type_id in self._type_ids:
                response = policy_response(
                    request.change, self._handler, await apply(request.change)
                )
                back = partial(self._transport.reply, message, response.mtype, response.payload)
                self._transport.send(response, lost=back)

    async def keep_asking(self) -> None:
        queries = [policy_query(type_id) for type_id in self._type_ids]
        while True:
            while not self._transport.has_routes:
                await asyncio.sleep(0.02)
            if self._queries_left and all(map(self._transport.send, queries)):
                self._queries_left -= 1
            await asyncio.sleep(QUERY_INTERVAL_S)

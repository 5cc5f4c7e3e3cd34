"""What the A1 mediator and an xApp say to each other (`pkg/rmr` of the mediator)."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

from pydantic import BaseModel, Field, JsonValue, TypeAdapter, ValidationError

from honor.documents import explain
from honor.rest import Service
from honor.ric.interface import A1, PolicyChange
from honor.ric.osc.rmr import Message, MessageType, Transport

QUERY_INTERVAL_S = 2.0
MAX_WAITING_REQUESTS = 1024
_IDS = TypeAdapter(list[str] | None)

log = logging.getLogger(__name__)


class PolicyRequest(BaseModel):
    operation: Literal["CREATE", "UPDATE", "DELETE"]
    policy_type_id: int
    policy_instance_id: str = Field(min_length=1, max_length=256)
    payload: JsonValue = ""
    """JSON inside a string. Mediators before the Go one sent the object itself."""

    @property
    def payload_text(self) -> str:
        return self.payload if isinstance(self.payload, str) else json.dumps(self.payload)


def policy_response(request: PolicyRequest, handler: str, refusal: str | None) -> bytes:
    """The mediator casts these four fields unchecked, and shows only `OK` as enforced."""
    done = "DELETED" if request.operation == "DELETE" else "OK"
    response = {
        "policy_type_id": request.policy_type_id,
        "policy_instance_id": request.policy_instance_id,
        "handler_id": handler,
        "status": "ERROR" if refusal else done,
    }
    return json.dumps(response | ({"reason": refusal} if refusal else {})).encode()


def policy_query(policy_type: int) -> Message:
    """Asks for a CREATE of each instance. With no instance, nothing comes back."""
    payload = json.dumps({"policy_type_id": policy_type}).encode()
    return Message(MessageType.A1_POLICY_QUERY, payload)


class A1Mediator(Service):
    title = "A1 mediator"

    async def instances(self, policy_type: int) -> set[str]:
        answer = await self._call("GET", f"/A1-P/v2/policytypes/{policy_type}/policies")
        return set(self._parse(_IDS, answer) or ())


class RmrA1(A1):
    """Takes the mediator's requests one at a time, and answers each."""

    def __init__(
        self, transport: Transport, handler: str, type_id: int, mediator: A1Mediator | None
    ) -> None:
        self._transport = transport
        self._handler = handler
        self._type_id = type_id
        self._mediator = mediator
        self._requests: asyncio.Queue[Message] = asyncio.Queue(MAX_WAITING_REQUESTS)
        self._queries_left = 1

    def receive(self, message: Message) -> None:
        try:
            self._requests.put_nowait(message)
        except asyncio.QueueFull:
            log.warning("Dropped an A1 request: %d are waiting", self._requests.qsize())

    def ask_again(self) -> None:
        self._queries_left = 3  # A platform that is new to us may take a moment to route them.

    async def instances(self) -> set[str] | None:
        """Only REST can tell a deleted instance from a mediator that is down."""
        return await self._mediator.instances(self._type_id) if self._mediator else None

    async def serve(self, apply: Callable[[PolicyChange], Awaitable[str | None]]) -> None:
        while True:
            message = await self._requests.get()
            try:
                request = PolicyRequest.model_validate_json(message.payload)
            except ValidationError as error:
                log.warning("Skipped an A1 request: %s", explain(error))
                continue
            if request.policy_type_id == self._type_id:
                text = None if request.operation == "DELETE" else request.payload_text
                refusal = await apply(PolicyChange(request.policy_instance_id, text))
                payload = policy_response(request, self._handler, refusal)
                back = partial(self._transport.reply, message, MessageType.A1_POLICY_RESP, payload)
                self._transport.send(Message(MessageType.A1_POLICY_RESP, payload), lost=back)

    async def keep_asking(self) -> None:
        while True:
            while not self._transport.has_routes:
                await asyncio.sleep(0.02)
            if self._queries_left and self._transport.send(policy_query(self._type_id)):
                self._queries_left -= 1
            await asyncio.sleep(QUERY_INTERVAL_S)

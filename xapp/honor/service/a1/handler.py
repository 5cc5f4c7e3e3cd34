"""Takes A1 policies one at a time, and answers each."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from honor.documents import explain
from honor.errors import InputError
from honor.oam.alarms import Problems
from honor.ric.osc.a1 import A1Mediator, PolicyRequest, policy_query, policy_response
from honor.ric.osc.rest import PlatformError
from honor.ric.osc.rmr import Message, MessageType, Transport
from honor.service.a1.policy_type import MAX_INSTANCES, SteeringPolicy, parse_policy
from honor.service.orders import Orders
from honor.service.pilot import Pilot
from honor.service.settings import Settings

QUERY_INTERVAL_S = 2.0
AUDIT_ROUNDS = 15

log = logging.getLogger(__name__)


class A1Handler:
    def __init__(self, settings: Settings, pilot: Pilot, problems: Problems) -> None:
        self.unconfirmed: set[str] = set()
        """Restored instances that the mediator has not sent again."""
        self.refusals: dict[str, str] = {}
        self._settings = settings
        self._pilot = pilot
        self._problems = problems
        self._requests: asyncio.Queue[Message] = asyncio.Queue(4 * MAX_INSTANCES)
        self._met: set[str] | None = set()
        """The instances that the mediator named before the stored ones could be read."""
        self._queries_left = 1

    @property
    def stored(self) -> dict[str, object]:
        instances = self._pilot.orders.instances.items()
        return {name: one.model_dump(mode="json", exclude_defaults=True) for name, one in instances}

    def receive(self, message: Message) -> None:
        try:
            self._requests.put_nowait(message)
        except asyncio.QueueFull:
            log.warning("Dropped an A1 request: %d are waiting", self._requests.qsize())

    def ask_again(self) -> None:
        """The platform is new to us. Its routes may take a moment, so ask a few times."""
        self._queries_left = 3

    async def restore(self, stored: Mapping[str, SteeringPolicy]) -> None:
        """One may have been deleted meanwhile, so its limits hold but not its leave to steer."""
        for name, instance in stored.items():
            if name not in (self._met or ()):
                careful = instance.model_copy(update={"decide_only": instance.decide_only or None})
                if await self._apply(name, careful) is None:
                    self.unconfirmed.add(name)
        self._met = None

    async def serve(self, transport: Transport) -> None:
        while True:
            message = await self._requests.get()
            try:
                request = PolicyRequest.model_validate_json(message.payload)
            except ValidationError as error:
                log.warning("Skipped an A1 request: %s", explain(error))
                continue
            if request.policy_type_id == self._settings.a1_policy_type:
                payload = policy_response(request, self._settings.name, await self._handle(request))
                back = partial(transport.reply, message, MessageType.A1_POLICY_RESP, payload)
                transport.send(Message(MessageType.A1_POLICY_RESP, payload), lost=back)

    async def query(self, transport: Transport) -> None:
        while True:
            while not transport.has_routes:
                await asyncio.sleep(0.02)
            wanted = self._queries_left or self.unconfirmed
            if wanted and transport.send(policy_query(self._settings.a1_policy_type)):
                self._queries_left = max(self._queries_left - 1, 0)
            await asyncio.sleep(QUERY_INTERVAL_S)
            names = ", ".join(sorted(self.unconfirmed))
            problem = f"the A1 mediator has not confirmed {names}, whose limits hold meanwhile"
            self._problems.report("restored A1 policies", problem if names else None)

    async def audit(self, mediator: A1Mediator) -> None:
        """Only REST can tell a deleted instance from a mediator that is down."""
        while True:
            known = dict(self._pilot.orders.instances)
            try:
                listed = await mediator.instances(self._settings.a1_policy_type) if known else set()
            except PlatformError as error:
                self._problems.report("A1 mediator", error)
            else:
                self._problems.report("A1 mediator", None)
                for name in known.keys() - listed:
                    if self._pilot.orders.instances.get(name) is known[name]:
                        log.warning("The A1 policy %s was deleted without our knowledge", name)
                        await self._apply(name, None)
                        self.unconfirmed.discard(name)
            for _ in range(AUDIT_ROUNDS):
                await asyncio.sleep(QUERY_INTERVAL_S)
                if self.unconfirmed:
                    break

    async def _handle(self, request: PolicyRequest) -> str | None:
        name = request.policy_instance_id
        if self._met is not None and len(self._met) < 4 * MAX_INSTANCES:
            self._met.add(name)
        self.unconfirmed.discard(name)
        try:
            deleted = request.operation == "DELETE"
            refusal = await self._apply(
                name, None if deleted else parse_policy(request.payload_text)
            )
        except InputError as error:
            refusal = str(error)
        self.refusals.pop(name, None)
        if refusal:
            self.refusals = dict([*self.refusals.items(), (name, refusal)][-MAX_INSTANCES:])
        else:
            log.info("A1 policy %s: %s %s", name, request.operation, request.payload_text)
        refused = {name: f"refused: {reason}" for name, reason in self.refusals.items()}
        self._problems.report_all("A1 policy", refused)
        return refusal

    async def _apply(self, name: str, instance: SteeringPolicy | None) -> str | None:
        def edit(orders: Orders) -> Orders:
            others = {key: one for key, one in orders.instances.items() if key != name}
            return replace(orders, instances=others | ({name: instance} if instance else {}))

        try:
            await self._pilot.change(edit, forced=instance is None)
        except InputError as error:
            return str(error)
        return None

"""The A1 mediator: policy types and instances (a1 `pkg/restful`, `pkg/resthooks`, `pkg/rmr`)."""

import json
import logging
import time
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web
from jsonschema import Draft7Validator, SchemaError, ValidationError
from pydantic import BaseModel, ConfigDict
from referencing import Registry
from referencing.exceptions import Unresolvable

from honor.ric.osc.rmr import Message, MessageType
from honor_bridge.ric.rest import Body, read_body, read_json, refusal
from honor_bridge.ric.routing import REFRESH_S, RoutingManager

MAX_TYPE_ID = 2**31 - 1
MAX_ENTRIES = 1024
"""Of types, and of one type's instances."""

log = logging.getLogger(__name__)


class _TypeBody(Body):
    name: str
    description: str
    policy_type_id: int
    create_schema: dict[str, Any]


class _Query(BaseModel):
    model_config = ConfigDict(strict=True)
    policy_type_id: float


class _Response(_Query):
    policy_instance_id: str
    handler_id: str
    status: str


@dataclass(slots=True)
class _Type:
    body: _TypeBody
    policies: dict[str, object] = field(default_factory=dict)
    enforced: set[str] = field(default_factory=set)
    """By the last answer under each name, even if the policy has changed or gone since."""

    @property
    def readable(self) -> bool:
        """The real one reads a stored type back as a Go raw string, which a backtick ends."""
        return "`" not in self.body.model_dump_json()


class A1Mediator:
    """It answers 503 where the real one does, though its own API file promises 404."""

    def __init__(self, routing: RoutingManager) -> None:
        self._routing = routing
        self._types: dict[float, _Type] = {}
        self._routed_at = 0.0

    def restart(self, unrouted_s: float = REFRESH_S) -> None:
        """A restarted mediator keeps its policies, but has no route until the next push."""
        self._routed_at = time.monotonic() + unrouted_s

    def routes(self) -> list[web.RouteDef]:
        one_type = "/A1-P/v2/policytypes/{type}"
        policy = one_type + "/policies/{policy}"
        return [
            web.get("/A1-P/v2/healthcheck", self._health),
            web.get("/A1-P/v2/policytypes", self._list_types),
            web.put(one_type, self._put_type),
            web.get(one_type, self._get_type),
            web.delete(one_type, self._delete_type),
            web.get(one_type + "/policies", self._list_policies),
            web.put(policy, self._put_policy),
            web.get(policy, self._get_policy),
            web.delete(policy, self._delete_policy),
            web.get(policy + "/status", self._status),
        ]

    def queried(self, message: Message) -> None:
        try:
            query = _Query.model_validate_json(message.payload)
        except ValueError as error:
            log.error("The real A1 mediator would fail on this policy query: %s", error)
            return
        if known := self._types.get(query.policy_type_id):
            for name in known.policies:
                self._send("CREATE", known, name)

    def answered(self, message: Message) -> None:
        try:
            response = _Response.model_validate_json(message.payload)
        except ValueError as error:
            log.error("The real A1 mediator would fail on this policy response: %s", error)
            return
        if known := self._types.get(response.policy_type_id):
            if response.status != "OK":
                known.enforced.discard(response.policy_instance_id)
            elif response.policy_instance_id in known.policies:
                known.enforced.add(response.policy_instance_id)

    def _send(self, operation: str, known: _Type, name: str) -> None:
        """Once only. Whoever changed the policy is not told that the message was lost."""
        if time.monotonic() < self._routed_at:
            return
        type_id = known.body.policy_type_id
        request = {
            "operation": operation,
            "policy_type_id": str(type_id),
            "policy_instance_id": name,
            "payload": "" if operation == "DELETE" else json.dumps(known.policies[name]),
        }
        payload = json.dumps(request).encode()
        if not self._routing.send(Message(MessageType.A1_POLICY_REQ, payload, sub_id=type_id)):
            log.warning("No registered xApp lists the policy type %d in its descriptor", type_id)

    def _type(self, request: web.Request, absent: type[web.HTTPError]) -> _Type:
        known = self._types.get(_type_id(request))
        if known is None:
            raise refusal(absent, "there is no such policy type")
        if not known.readable:
            raise refusal(absent, "the OSC's mediator cannot read a type that holds a backtick")
        return known

    def _policy(self, request: web.Request, absent: type[web.HTTPError]) -> tuple[_Type, str]:
        known, name = self._types.get(_type_id(request)), request.match_info["policy"]
        if known is None or name not in known.policies:
            raise refusal(absent, "there is no such policy")
        return known, name

    async def _health(self, _: web.Request) -> web.Response:
        return web.Response()

    async def _list_types(self, _: web.Request) -> web.Response:
        return web.json_response(list(self._types))

    async def _put_type(self, request: web.Request) -> web.Response:
        type_id, body = _type_id(request), await read_body(request, _TypeBody)
        if type_id != body.policy_type_id:
            raise refusal(web.HTTPBadRequest, "policy_type_id differs from the id in the path")
        if type_id in self._types:
            raise refusal(web.HTTPBadRequest, "the policy type exists")
        if len(self._types) >= MAX_ENTRIES:
            raise refusal(web.HTTPServiceUnavailable, f"there are {MAX_ENTRIES} policy types")
        self._types[type_id] = _Type(body)
        return web.Response(status=201)

    async def _get_type(self, request: web.Request) -> web.Response:
        return web.json_response(self._type(request, web.HTTPNotFound).body.model_dump())

    async def _delete_type(self, request: web.Request) -> web.Response:
        known = self._types.get(type_id := _type_id(request))
        if known and known.policies:
            raise refusal(web.HTTPBadRequest, "the policy type still has policies")
        self._types.pop(type_id, None)
        return web.Response(status=204)

    async def _list_policies(self, request: web.Request) -> web.Response:
        known = self._types.get(_type_id(request))
        return web.json_response(list(known.policies) if known else [])

    async def _put_policy(self, request: web.Request) -> web.Response:
        policy = await read_json(request)
        known, name = self._type(request, web.HTTPServiceUnavailable), request.match_info["policy"]
        schema = known.body.create_schema
        try:
            Draft7Validator.check_schema(schema)
            # The empty registry keeps a `$ref` from being fetched.
            Draft7Validator(schema, registry=Registry()).validate(policy)
        except (SchemaError, ValidationError) as error:
            raise refusal(web.HTTPBadRequest, f"{error.json_path}: {error.message}") from error
        except (Unresolvable, RecursionError) as error:
            raise refusal(web.HTTPBadRequest, f"the type's schema is broken: {error}") from error
        if len(known.policies.keys() - {name}) >= MAX_ENTRIES:
            raise refusal(web.HTTPServiceUnavailable, f"the type has {MAX_ENTRIES} policies")
        operation = "UPDATE" if name in known.policies else "CREATE"
        known.policies[name] = policy
        self._send(operation, known, name)
        return web.Response(status=202)

    async def _get_policy(self, request: web.Request) -> web.Response:
        known, name = self._policy(request, web.HTTPNotFound)
        return web.json_response(known.policies[name])

    async def _delete_policy(self, request: web.Request) -> web.Response:
        known, name = self._policy(request, web.HTTPServiceUnavailable)
        del known.policies[name]
        self._send("DELETE", known, name)
        return web.Response(status=202)

    async def _status(self, request: web.Request) -> web.Response:
        known, name = self._policy(request, web.HTTPNotFound)
        if name in known.enforced:
            return web.json_response({"enforceStatus": "ENFORCED"})
        return web.json_response({"enforceStatus": "NOT_ENFORCED", "enforceReason": "OTHER_REASON"})


def _type_id(request: web.Request) -> int:
    text = request.match_info["type"]
    if not (text.isdecimal() and len(text) <= 10 and 1 <= int(text) <= MAX_TYPE_ID):
        raise refusal(web.HTTPUnprocessableEntity, f"a policy type is from 1 to {MAX_TYPE_ID}")
    return int(text)

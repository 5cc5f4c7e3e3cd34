"""What the A1 mediator and an xApp say to each other (`pkg/rmr` of the mediator)."""

import json
from typing import Literal

from pydantic import BaseModel, Field, JsonValue, TypeAdapter

from honor.ric.osc.rest import Service
from honor.ric.osc.rmr import Message, MessageType

_IDS = TypeAdapter(list[str] | None)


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

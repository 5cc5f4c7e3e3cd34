"""A subscription request's JSON (xapp-frame `api/xapp_rest_api.yaml`)."""

from typing import Literal

from pydantic import Field

from honor.e2.e2ap.messages import Action
from honor_bridge.ric.rest import Body

# fmt: off
_TimeToWait = Literal[
    "zero", "w1ms", "w2ms", "w5ms", "w10ms", "w20ms", "w30ms", "w40ms", "w50ms",
    "w100ms", "w200ms", "w500ms", "w1s", "w2s", "w5s", "w10s", "w20s", "w60s",
]
# fmt: on


def _octets(values: list[int]) -> bytes:
    return bytes(value & 0xFF for value in values)  # As Go's conversion does.


class Client(Body):
    host: str = Field("", alias="Host")
    http_port: int = Field(0, alias="HTTPPort", ge=0, le=65535)
    rmr_port: int = Field(0, alias="RMRPort", ge=0, le=65535)


class Directives(Body):
    timeout_s: int = Field(0, alias="E2TimeoutTimerValue", ge=0, le=10)
    retries: int = Field(1, alias="E2RetryCount", ge=0, le=10)
    routed: bool = Field(False, alias="RMRRoutingNeeded")


class _Subsequent(Body):
    type: Literal["continue", "wait"] = Field(alias="SubsequentActionType")
    time_to_wait: _TimeToWait = Field(alias="TimeToWait")


class _Action(Body):
    id: int = Field(alias="ActionID", ge=0, le=255)
    type: Literal["insert", "policy", "report"] = Field(alias="ActionType")
    definition: list[int] = Field([], alias="ActionDefinition")
    subsequent: _Subsequent | None = Field(None, alias="SubsequentAction")

    def value(self) -> Action:
        then = (self.subsequent.type, self.subsequent.time_to_wait) if self.subsequent else None
        return Action(self.id, _octets(self.definition), self.type, then)


class Detail(Body):
    xapp_event_id: int = Field(alias="XappEventInstanceId", ge=0, le=65535)
    event_triggers: list[int] = Field(alias="EventTriggers")
    action_list: list[_Action] = Field(alias="ActionToBeSetupList")

    def trigger(self) -> bytes:
        return _octets(self.event_triggers)

    def actions(self) -> tuple[Action, ...]:
        return tuple(action.value() for action in self.action_list)


class SubscriptionBody(Body):
    id: str = Field("", alias="SubscriptionId")
    client: Client = Field(alias="ClientEndpoint")
    meid: str = Field(alias="Meid")
    function: int = Field(alias="RANFunctionID", ge=0, le=4095)
    directives: Directives = Field(
        Directives(E2TimeoutTimerValue=2, E2RetryCount=1, RMRRoutingNeeded=True),
        alias="E2SubscriptionDirectives",
    )
    details: list[Detail] = Field(alias="SubscriptionDetails")

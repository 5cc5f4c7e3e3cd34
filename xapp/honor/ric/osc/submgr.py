"""The subscription manager's REST API (`xapp_rest_api.yaml`)."""

from dataclasses import dataclass
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_pascal

from honor.e2.e2ap.messages import Action
from honor.rest import Service
from honor.ric.interface import Request

NOTIFICATION_PATH = "/ric/v1/subscriptions/response"


@dataclass(frozen=True, slots=True)
class ClientEndpoint:
    host: str
    http_port: int
    rmr_port: int

    @property
    def rmr_endpoint(self) -> str:
        """As the manager makes it (`restendpoint.go`)."""
        return f"{self.host.replace('http', 'rmr')}:{self.rmr_port}"


class _Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_pascal, populate_by_name=True)


class Instance(_Body):
    xapp_event_instance_id: int
    e2_event_instance_id: int = Field(0, ge=0, le=65535)
    """0 means that the subscription failed. Otherwise its indications carry it as sub_id."""
    error_cause: str | None = None
    error_source: str | None = None


class Notification(_Body):
    subscription_id: str = Field(min_length=1, max_length=256)
    subscription_instances: list[Instance] | None = None


class _Listed(_Body):
    subscription_id: int = 0
    """Here it is the E2 instance id."""
    meid: str = ""
    client_endpoint: list[str] | None = None


_ANSWER = TypeAdapter(Notification)
_LIST = TypeAdapter(list[_Listed] | None)


class SubscriptionManager(Service):
    title = "subscription manager"

    async def subscribe(self, client: ClientEndpoint, event_id: int, request: Request) -> str:
        """Returns the id of an accepted request. Its outcome comes as a `Notification`."""
        body = {
            "ClientEndpoint": {
                "Host": client.host,
                "HTTPPort": client.http_port,
                "RMRPort": client.rmr_port,
            },
            "Meid": request.node,
            "RANFunctionID": request.function,
            "SubscriptionDetails": [
                {
                    "XappEventInstanceId": event_id,
                    "EventTriggers": list(request.trigger),
                    "ActionToBeSetupList": [_action(action) for action in request.actions],
                }
            ],
        }
        answer = await self._call("POST", "/ric/v1/subscriptions", body, ok=(201,))
        return self._parse(_ANSWER, answer).subscription_id

    async def unsubscribe(self, subscription_id: str) -> None:
        path = f"/ric/v1/subscriptions/{quote(subscription_id, safe='')}"
        await self._call("DELETE", path, ok=(204,))

    async def instances(self, client: ClientEndpoint) -> dict[int, str]:
        """The node of each E2 subscription that reports to this client."""
        listed = self._parse(_LIST, await self._call("GET", "/ric/v1/subscriptions")) or ()
        ours = (one for one in listed if client.rmr_endpoint in (one.client_endpoint or ()))
        return {one.subscription_id: one.meid for one in ours}


def _action(action: Action) -> dict[str, object]:
    body: dict[str, object] = {"ActionID": action.id, "ActionType": action.type}
    if action.definition:
        body["ActionDefinition"] = list(action.definition)
    if action.subsequent:
        kind, wait = action.subsequent
        body["SubsequentAction"] = {"SubsequentActionType": kind, "TimeToWait": wait}
    return body

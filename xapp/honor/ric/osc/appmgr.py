"""The app manager, through which the routing manager learns of an xApp."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, TypeAdapter

from honor.rest import Service

CONFIG_PATH = "/ric/v1/config"


class _Xapp(BaseModel):
    name: str


_XAPPS = TypeAdapter(list[_Xapp] | None)


class AppManager(Service):
    title = "app manager"

    async def register(
        self, descriptor: Mapping[str, Any], http_endpoint: str, rmr_endpoint: str
    ) -> None:
        body = {
            "appName": descriptor["name"],
            "appInstanceName": descriptor["name"],
            "appVersion": descriptor["version"],
            "httpEndpoint": http_endpoint,
            "rmrEndpoint": rmr_endpoint,
            "configPath": CONFIG_PATH,
            "config": json.dumps(descriptor),
        }
        await self._call("POST", "/ric/v1/register", body, ok=(201,))

    async def deregister(self, name: str) -> None:
        body = {"appName": name, "appInstanceName": name}
        await self._call("POST", "/ric/v1/deregister", body, ok=(204, 400))  # 400: not registered

    async def registered(self) -> set[str]:
        xapps = self._parse(_XAPPS, await self._call("GET", "/ric/v1/xapps"))
        return {xapp.name for xapp in xapps or ()}


def config_answer(descriptor: Mapping[str, Any]) -> list[dict[str, object]]:
    """What the app manager expects at `CONFIG_PATH` when it restarts."""
    metadata = {"xappName": descriptor["name"], "configType": "json"}
    return [{"metadata": metadata, "config": json.dumps(descriptor)}]

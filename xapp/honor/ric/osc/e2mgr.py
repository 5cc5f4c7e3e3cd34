"""The E2 manager: which nodes are connected, and what each announced in its E2 setup."""

import base64
from contextlib import suppress
from typing import Annotated
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel

from honor.e2.dialect import NodeInfo
from honor.e2.e2ap.messages import NodeId, RanFunction
from honor.rest import PlatformError, Service


class _Record(BaseModel):
    """Protobuf's JSON, which leaves out every zero value."""

    model_config = ConfigDict(alias_generator=to_camel)


class _State(_Record):
    inventory_name: str
    connection_status: str = "UNKNOWN_CONNECTION_STATUS"


class _GlobalId(_Record):
    plmn_id: str
    nb_id: Annotated[str, Field(pattern="^[01]{1,36}$")]


class _Function(_Record):
    ran_function_id: int = 0
    ran_function_definition: str = ""
    ran_function_revision: int = 0
    ran_function_oid: str | None = None


class _Component(BaseModel):
    interface: str = Field("ng", alias="e2nodeComponentInterfaceType")
    request: str = Field("", alias="e2nodeComponentRequestPart")


class _Station(_Record):
    ran_functions: list[_Function] = []
    node_configs: list[_Component] = []


class _Node(_Record):
    global_nb_id: _GlobalId
    gnb: _Station | None = None
    enb: _Station | None = None
    du_id: str = ""
    cu_up_id: str = ""


_STATES = TypeAdapter(list[_State] | None)
_NODE = TypeAdapter(_Node)


class E2Manager(Service):
    title = "E2 manager"

    async def states(self) -> dict[str, str]:
        """Every node that the RIC has met, with its connection status."""
        states = self._parse(_STATES, await self._call("GET", "/v1/nodeb/states"))
        return {state.inventory_name: state.connection_status for state in states or ()}

    async def node(self, name: str) -> NodeInfo:
        node = self._parse(_NODE, await self._call("GET", f"/v1/nodeb/{quote(name, safe='')}"))
        try:
            return _node_info(name, node)
        except ValueError as error:
            raise PlatformError(f"{self} holds a damaged record of {name}: {error}") from error


def _node_info(name: str, node: _Node) -> NodeInfo:
    station = node.gnb or node.enb or _Station()
    bits = node.global_nb_id.nb_id
    plmn = bytes.fromhex(node.global_nb_id.plmn_id)
    functions = tuple(
        RanFunction(
            function.ran_function_id,
            bytes.fromhex(function.ran_function_definition),
            function.ran_function_revision,
            function.ran_function_oid,
        )
        for function in station.ran_functions
    )
    f1_setups = []
    for component in station.node_configs:
        # The E2 manager keeps the E2 termination's XML text, which is hex, in a field of bytes.
        with suppress(ValueError):  # The dialect says so if it then has to assume the cells.
            if component.interface == "f1":
                f1_setups.append(bytes.fromhex(base64.b64decode(component.request).decode()))
    du_id, cu_up_id = (int(id_) if id_ else None for id_ in (node.du_id, node.cu_up_id))
    node_id = NodeId(plmn, int(bits, 2), len(bits), "eNB" if node.enb else "gNB", du_id, cu_up_id)
    return NodeInfo(name, node_id, functions, tuple(f1_setups))

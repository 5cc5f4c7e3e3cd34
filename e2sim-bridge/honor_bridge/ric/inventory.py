"""The E2 manager: a record of each node that has set up, and its REST view (e2mgr)."""

from collections.abc import Callable

from aiohttp import web
from google.protobuf.json_format import MessageToDict

from honor.e2.e2ap.messages import Component, SetupRequest
from honor_bridge.ric import rnib_pb2 as rnib

_NOT_FOUND = {"errorCode": 404, "errorMessage": "Resource not found"}


def identity(record: rnib.NodebInfo) -> rnib.NbIdentity:
    return rnib.NbIdentity(
        inventory_name=record.ran_name,
        global_nb_id=record.global_nb_id,
        connection_status=record.connection_status,
    )


def _hex(octets: bytes) -> str:
    """The real one reads a setup request as XML, so it holds octet strings as that text."""
    return octets.hex().upper()


def _component(component: Component) -> rnib.Component:
    config = rnib.Component(
        e2nodeComponentInterfaceType=component.id.interface,
        e2nodeComponentRequestPart=_hex(component.request).encode(),
        e2nodeComponentResponsePart=_hex(component.response).encode(),
    )
    match component.id.interface, component.id.name:
        case "ng", str(amf_name):
            config.e2nodeComponentInterfaceTypeNG.amf_name = amf_name
        case "f1", int(du_id):
            config.e2nodeComponentInterfaceTypeF1.gNB_du_id = du_id
    return config


def _record(name: str, status: str, setup: SetupRequest, termination: str) -> rnib.NodebInfo:
    node = setup.node
    record = rnib.NodebInfo(
        ran_name=name,
        connection_status=status,
        global_nb_id=rnib.GlobalNbId(plmn_id=_hex(node.plmn), nb_id=f"{node.id:0{node.bits}b}"),
        associated_e2t_instance_address="" if status == "DISCONNECTED" else termination,
        setup_from_network=True,
    )
    components = [_component(component) for component in setup.components]
    if node.kind in ("eNB", "ng-eNB"):  # The real record has no place for an eNB's functions.
        record.node_type = rnib.NodebInfo.ENB
        record.enb.node_configs.extend(components)
        return record
    record.node_type = rnib.NodebInfo.GNB
    record.gnb_node_type = {"gnbc": "gNB_CU_UP", "gnbd": "gNB_DU"}.get(name[:4], "gNB")
    record.cu_up_id = "" if node.cu_up_id is None else str(node.cu_up_id)
    record.du_id = "" if node.du_id is None else str(node.du_id)
    record.gnb.gnb_type = rnib.Gnb.GNB if node.kind == "gNB" else rnib.Gnb.EN_GNB
    record.gnb.node_configs.extend(components)
    for function in setup.functions:
        record.gnb.ran_functions.add(
            ran_function_id=function.id,
            ran_function_definition=_hex(function.definition),
            ran_function_revision=function.revision,
            ran_function_oid=function.oid,
        )
    return record


class Inventory:
    def __init__(self, termination_address: Callable[[], str]) -> None:
        self.records: dict[str, rnib.NodebInfo] = {}
        self.watchers: list[Callable[[rnib.NodebInfo], None]] = []
        self._termination_address = termination_address

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/v1/health", self._health),
            web.get("/v1/nodeb/states", self._states),
            web.get("/v1/nodeb/states/{name}", self._state),
            web.get("/v1/nodeb/{name}", self._node),
        ]

    def node_changed(self, name: str, status: str, setup: SetupRequest) -> None:
        self.records[name] = record = _record(name, status, setup, self._termination_address())
        for watcher in self.watchers:
            watcher(record)

    async def _health(self, _: web.Request) -> web.Response:
        return web.Response()

    async def _states(self, _: web.Request) -> web.Response:
        return web.json_response([MessageToDict(identity(r)) for r in self.records.values()])

    async def _state(self, request: web.Request) -> web.Response:
        if record := self.records.get(request.match_info["name"]):
            return web.json_response(MessageToDict(identity(record)))
        return web.json_response(_NOT_FOUND, status=404)

    async def _node(self, request: web.Request) -> web.Response:
        if record := self.records.get(request.match_info["name"]):
            return web.json_response(MessageToDict(record))
        return web.json_response(_NOT_FOUND, status=404)

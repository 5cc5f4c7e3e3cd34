"""Chooses the nodes that stand for a simulated network."""

from honor.errors import InputError
from honor.ran import Ran
from honor_bridge.nodes.network import Network
from honor_bridge.nodes.oai_cu import OaiCu
from honor_bridge.nodes.ocudu_cu import OcuduCu
from honor_bridge.nodes.rrc_network import CopyingNetwork
from honor_bridge.settings import BridgeSettings
from honor_sim.rrc.nodes import rrc_nodes


def open_network(ran: Ran, settings: BridgeSettings) -> Network:
    nodes, file = rrc_nodes(ran), settings.report_file
    if nodes is None:
        if settings.stack:
            raise InputError(f"--stack {settings.stack} needs the scenario macro or recorded")
        return Network(ran.road)
    try:
        if settings.stack == "oai":
            return OaiCu(ran.road, nodes, file)
        if settings.stack == "ocudu" and file:
            return OcuduCu(ran.road, nodes, file)
    except OSError as error:
        raise InputError(f"--report-file {file}: {error.strerror}") from error
    return CopyingNetwork(ran.road, nodes)

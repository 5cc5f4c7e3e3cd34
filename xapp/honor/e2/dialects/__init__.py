"""The dialects, and the choice between them."""

from contextlib import suppress

from honor.e2 import kpm, profile, rc
from honor.e2.codec import E2Error, boundary
from honor.e2.dialect import Dialect, Directory, NodeInfo
from honor.e2.dialects import ns3, oai, ocudu, orange, rrc_copy, standard, wineslab
from honor.e2.functions import control_function, monitor_functions
from honor.e2.pcis import Origin
from honor.e2.rc import reports
from honor.e2.settings import DialectName, NodeSettings


def detect(node: NodeInfo, settings: NodeSettings | None = None) -> DialectName:
    """The two ns-O-RANs give KPM a name of their own, and differ in its dummy OID."""
    if monitor := ns3.named(node, ns3.KPM_NAME):
        return "ns-o-ran" if wineslab.OID in monitor.definition else "orange"
    control = None
    with suppress(E2Error):  # The standard dialect says what is wrong with it.
        control = control_function(node)
    if control is None or _has_kpm_levels(node, settings):
        return "standard"
    offered = control[1]
    if ocudu.TARGET_PARAMETER_NAME in offered.actions.get(rc.Service.HANDOVER.value, {}).values():
        return "ocudu"
    if reports.RRC_MESSAGE in offered.reports.get(reports.MESSAGE_COPY, {}):
        return "oai" if offered.counts_from_0 else "rrc-copy"
    return "standard"


def _has_kpm_levels(node: NodeInfo, settings: NodeSettings | None) -> bool:
    if settings and any(name for field, name in settings.names.items() if field in profile.LEVELS):
        return True
    offered = {name for _, s in monitor_functions(node) for name in s.get(kpm.UE_STYLE, ())}
    return any(profile.NAMES[field] in offered for field in profile.LEVELS)


def open_dialect(
    node: NodeInfo, settings: NodeSettings | None = None, directory: Directory | None = None
) -> Dialect:
    """Raises E2Error, with the cause, for a node that cannot report on vehicles."""
    settings, directory = settings or NodeSettings(), directory or Directory()
    with boundary(f"{node.name} cannot be used"):
        name = settings.dialect or detect(node, settings)
        if name == "ns-o-ran":
            return wineslab.Wineslab(node, settings)
        if name == "orange":
            return orange.Orange(node, settings)
        is_part = (node.id.du_id is None) != (node.id.cu_up_id is None)
        if name == "standard" and (not is_part or _has_kpm_levels(node, settings)):
            return standard.Standard(node, settings, directory.vehicles)
        pcis = {cell: pci for cell, pci in node.served_cells().items() if pci is not None}
        directory.pcis.learn(Origin.E2_SETUP, node.name, node.gnb, pcis)
        if is_part:
            return rrc_copy.Assistant(node, settings, {})
        directory.pcis.learn(Origin.SETTING, node.name, node.gnb, settings.pcis)
        for cell, neighbours in settings.neighbours.items():
            directory.pcis.learn_neighbours(cell, neighbours, by_user=True)
        if name == "rrc-copy":
            return rrc_copy.RrcCopy(node, settings, directory)
        return (oai.Oai if name == "oai" else ocudu.Ocudu)(node, settings, directory)

"""The dialects, and the choice between them."""

from honor.e2.codec import boundary
from honor.e2.dialect import Dialect, NodeInfo
from honor.e2.dialects import ns3, orange, standard, wineslab
from honor.e2.settings import DialectName, NodeSettings
from honor.e2.ue import Vehicles


def detect(node: NodeInfo) -> DialectName:
    """The two ns-O-RANs give KPM a name of their own, and differ in its dummy OID."""
    monitor = ns3.named(node, ns3.KPM_NAME)
    if monitor is None:
        return "standard"
    return "ns-o-ran" if wineslab.OID in monitor.definition else "orange"


def open_dialect(
    node: NodeInfo, settings: NodeSettings | None = None, vehicles: Vehicles | None = None
) -> Dialect:
    """Raises E2Error, with the cause, for a node that cannot report on vehicles.

    The nodes of one xApp share `vehicles`, so that they give a UE the same number.
    """
    settings = settings or NodeSettings()
    with boundary(f"{node.name} cannot be used"):
        match settings.dialect or detect(node):
            case "ns-o-ran":
                return wineslab.Wineslab(node, settings)
            case "orange":
                return orange.Orange(node, settings)
            case "standard":
                return standard.Standard(node, settings, vehicles or Vehicles())

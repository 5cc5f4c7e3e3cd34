"""The `macro` scenario: vehicles on a road among sectored macro cells, after TR 38.901."""

from honor_sim.macro.scenario import Macro

__all__ = ["Macro"]

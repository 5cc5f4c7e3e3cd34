"""The `recorded` scenario: one UE of a trace drives again through the channels that it measured."""

from honor_sim.recorded.scenario import Recorded

__all__ = ["Recorded"]

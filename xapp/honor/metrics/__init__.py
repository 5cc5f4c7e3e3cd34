"""A run's figures, the paper's and an operator's, computed from Snapshots and nowhere else."""

from honor.metrics.figures import CellPair, PairMetrics, RunMetrics
from honor.metrics.meter import Meter
from honor.metrics.mobility import QUICK_PING_PONG_S

__all__ = ["QUICK_PING_PONG_S", "CellPair", "Meter", "PairMetrics", "RunMetrics"]

"""Holds `highway` against `mmwave` on the same traces. See docs/ns-o-ran.md."""

from honor_training.calibration.comparison import Calibration
from honor_training.calibration.runner import (
    against_stored,
    calibrate,
    calibration_outputs,
    check_replaceable,
    write_calibration,
)

__all__ = [
    "Calibration",
    "against_stored",
    "calibrate",
    "calibration_outputs",
    "check_replaceable",
    "write_calibration",
]

"""The codes 0 to 127 in which RSRP, RSRQ and SINR are reported (TS 38.133 clause 10.1)."""

from math import floor
from typing import NamedTuple

from honor.reports import Quantity

MAX_CODE = 127


class Scale(NamedTuple):
    """Code 1 starts at `first_db`. Code 0 is anything below, and `last` anything above its edge."""

    first_db: float
    step_db: float
    last: int = MAX_CODE

    def to_db(self, code: float) -> float:
        """The step's lower edge. Code 0 has none, and reads as code 1."""
        return self.first_db + (min(max(code, 1), self.last) - 1) * self.step_db

    def to_code(self, value_db: float) -> int:
        return floor(min(max((value_db - self.first_db) / self.step_db + 1, 0), self.last))


SCALES: dict[Quantity, Scale] = {
    Quantity.RSRP: Scale(-156.0, 1.0, last=126),  # Table 10.1.6.1-1
    Quantity.RSRQ: Scale(-43.0, 0.5),  # Table 10.1.11.1-1
    Quantity.SINR: Scale(-23.0, 0.5),  # Table 10.1.16.1-1
}

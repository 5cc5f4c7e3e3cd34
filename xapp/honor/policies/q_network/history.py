"""What is remembered of each link: running means of its level, and how steady that has been.

The state is an array of UEs by cells by `NUMBERS`, with NaN for a link that has no history. It
counts seconds and not reports, so it means the same however often they come. `core/history.h` lists
the numbers.
"""

from typing import NamedTuple

from honor._core import LOSSY_DB as LOSSY_DB
from honor._core import MID as MID
from honor._core import NUMBERS as NUMBERS
from honor._core import advance as advance
from honor.reports import Floats, Indices, Mask


class Heard(NamedTuple):
    """The latest measurements of some UEs, whose columns may stand in any order."""

    level_db: Floats
    """UEs by cells, NaN where there is no recent one."""
    quality_db: Floats
    """A SINR, or an RSRQ made into one. NaN where neither is reported."""
    age_s: Floats
    """UEs by cells."""
    serving: Indices
    """The column."""
    event: Mask
    """Whether the latest report was an event report."""

    def take(self, rows: Indices) -> "Heard":
        return Heard(*(getattr(self, name).take(rows, axis=0) for name in self._fields))

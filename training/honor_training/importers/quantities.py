"""The units and ranges of RSRP, RSRQ, SINR and SNR."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from honor.errors import InputError
from honor.reports import NOT_HEARD, QUANTITIES, Floats, Indices, Mask, Quantity

RANGES = {
    Quantity.SNR: (-50.0, 100.0),  # Simulators go past the -23 to 40 dB that a UE can report.
    Quantity.RSRP: (-156.0, -20.0),  # TS 38.133 Table 10.1.6.1-1 has -156 to -31 dBm.
    Quantity.SINR: (-50.0, 100.0),
    Quantity.RSRQ: (-43.0, 20.0),  # TS 38.133 Table 10.1.11.1-1
}
LEAST, MOST = np.array([RANGES[quantity] for quantity in QUANTITIES]).T


def map_key(quantity: Quantity) -> str:
    return quantity.name.lower()


def _from_linear(offset_db: float) -> Callable[[Floats], Floats]:
    return lambda ratio: np.where(ratio < 0, np.inf, 10 * np.log10(ratio) + offset_db)


def _from_index(zero: float, step: float, last: int) -> Callable[[Floats], Floats]:
    """The lower edge of the interval that the index stands for."""
    return lambda index: np.where((index < 0) | (index > last), np.inf, zero + step * index)


def _unchanged(values: Floats) -> Floats:
    return values


# The indices are those of TS 38.133 Tables 10.1.6.1-1, 10.1.11.1-1 and 10.1.16.1-1.
_RATIO = {"db": _unchanged, "linear": _from_linear(0), "3gpp": _from_index(-23.5, 0.5, 127)}
UNITS = {
    Quantity.SNR: _RATIO,
    Quantity.RSRP: {
        "dbm": _unchanged,
        "mw": _from_linear(0),
        "w": _from_linear(30),
        "3gpp": _from_index(-157, 1, 126),
    },
    Quantity.SINR: _RATIO,
    Quantity.RSRQ: _RATIO | {"3gpp": _from_index(-43.5, 0.5, 127)},
}


class RangeCheck:
    """Looks at each report's strongest values, since a weak cell may rightly be out of range."""

    def __init__(self) -> None:
        # By quantity, of all cells and of the listed neighbours alone: within, below, above, RSRP
        self._counts = np.zeros((len(QUANTITIES), 2, 4), dtype=np.int64)
        self._examples = np.zeros((len(QUANTITIES), 2, 3))

    def add(self, report: Indices, what: Indices, listed: Mask, values: Floats) -> None:
        strongest = np.full((report.max(initial=0) + 1, len(QUANTITIES), 2), NOT_HEARD)
        np.maximum.at(strongest.ravel(), (report * len(QUANTITIES) + what) * 2 + listed, values)
        strongest[..., 0] = np.maximum(strongest[..., 0], strongest[..., 1])
        least_dbm, most_dbm = RANGES[Quantity.RSRP]
        for index, group in np.ndindex(len(QUANTITIES), 2):
            best = strongest[:, index, group]
            best = best[best > NOT_HEARD]
            below, above = best < LEAST[index], best > MOST[index]
            kinds = ~(below | above), below, above, below & (best >= least_dbm) & (best <= most_dbm)
            self._counts[index, group] += [np.count_nonzero(kind) for kind in kinds]
            for side in (1, 2):
                if kinds[side].any():
                    self._examples[index, group, side] = np.sort(best[kinds[side]])[
                        kinds[side].sum() // 2
                    ]

    def refuse_wrong_columns(self, logs: Path) -> None:
        for index, group in np.ndindex(len(QUANTITIES), 2):
            within, below, above, rsrp = self._counts[index, group]
            # Beside a sound serving level, far neighbours are only wrong if all of them are.
            if below + above <= within or (group and below > above and (within or rsrp < below)):
                continue
            quantity, side = QUANTITIES[index], 1 + (above > below)
            key, example = map_key(quantity), self._examples[index, group, side]
            cause = f"check the column, units.{key} and the decimal mark"
            if 2 * rsrp > below + above:
                cause = f"they look like RSRP in dBm, so name them `rsrp` in place of `{key}`"
            elif quantity is Quantity.RSRP and abs(example) <= 127:
                cause = (
                    "they look like a SINR or RSRQ, or like an index, which is `units.rsrp: 3gpp`"
                )
            elif side == 2 and quantity is not Quantity.RSRP:
                cause = f"if they are ratios, set `units.{key}: linear`, or else {cause}"
            raise InputError(
                f"{logs}: in {below + above} of {within + below + above} reports even the "
                f"strongest {'neighbour' if group else 'cell'}'s `{key}` is impossible, such as "
                f"{example:.4g}, where {LEAST[index]:g} to {MOST[index]:g} can be: {cause}"
            )

"""Writes a MeasurementReport bit by bit, which is many times quicker than asn1tools."""

from collections.abc import Sequence
from typing import TypeAlias

Result: TypeAlias = tuple[int | None, int | None, int | None, int | None]
"""A PCI, and the codes of RSRP, RSRQ and SINR."""


def write(meas_id: int, cells: Sequence[Result]) -> bytes:
    """The caller has checked every range."""
    fields: list[tuple[int, int]] = [(len(cells) > 1, 10), (meas_id - 1, 6), (0, 12)]
    for place, (pci, *codes) in enumerate(cells):
        if place == 1:
            fields.append((len(cells) - 2, 4))
        fields.append((0, 2) if pci is None else (1024 | pci, 12))
        given = sum(4 >> index for index, code in enumerate(codes) if code is not None)
        fields.append((0b010_000 | given, 6))
        fields += [(code, 7) for code in codes if code is not None]
    number = length = 0
    for value, count in fields:
        number, length = number << count | value, length + count
    return (number << -length % 8).to_bytes((length + 7) // 8)

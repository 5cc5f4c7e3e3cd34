"""The hot path: MeasurementReports without extensions, read and written bit by bit.

Reading returns `None` at anything else, and asn1tools decides. Tests hold both to the same result.
"""

from collections.abc import Sequence
from typing import TypeAlias

Result: TypeAlias = tuple[int | None, int | None, int | None, int | None]
"""A PCI, and the codes of RSRP, RSRQ and SINR."""


class _Unusual(Exception):
    pass


class Bits:
    def __init__(self, data: bytes) -> None:
        self._number = int.from_bytes(data)
        self.size = self.left = 8 * len(data)

    def take(self, count: int) -> int:
        self.left -= count
        if self.left < 0:
            raise _Unusual
        return self._number >> self.left & (1 << count) - 1

    def number(self, count: int) -> int:
        """Bits that change nothing of what follows them."""
        return self.take(count)

    def codes(self) -> tuple[int | None, int | None, int | None]:
        take, given = self.number, self.take(3)
        return (
            take(7) if given & 4 else None,
            take(7) if given & 2 else None,
            take(7) if given & 1 else None,
        )

    def cell(self) -> Result:
        """With results on its SSB, and perhaps on that SSB's beams."""
        head = self.take(2)  # An extension, a PCI
        pci = self.number(10) if head & 1 else None
        kinds = self.take(3)  # Beams, SSB, CSI-RS
        if head & 2 or kinds & 3 != 2:
            raise _Unusual
        codes = self.codes()
        if kinds & 4:
            if self.take(2) != 2:
                raise _Unusual
            for _ in range(self.take(6) + 1):
                has_results, _ = self.take(1), self.number(6)
                if has_results:
                    self.codes()
        return pci, *codes


def read(data: bytes) -> tuple[int, list[Result]] | None:
    """The measurement id, and the serving cell's result followed by the neighbours'."""
    return read_from(Bits(data))


def read_from(bits: Bits) -> tuple[int, list[Result]] | None:
    try:
        head, meas_id = bits.take(10), bits.number(6) + 1
        # One serving entry, of the primary cell, with neither an extension nor a best neighbour
        if head > 1 or bits.take(12):
            return None
        cells = [bits.cell()]
        if head:
            if bits.take(1):
                return None
            cells += [bits.cell() for _ in range(bits.take(3) + 1)]
    except _Unusual:
        return None
    return meas_id, cells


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

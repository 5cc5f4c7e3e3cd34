"""The MeasurementReport of NR RRC (TS 38.331 5.5.5): what a UE says of the cells that it hears."""

from struct import Struct
from typing import NamedTuple, TypeAlias

from honor._core import rrc_results
from honor.e2.codec import E2Error, Schema, Tree
from honor.e2.levels import MAX_CODE
from honor.e2.rrc import writing
from honor.reports import Quantity

SCHEMA = Schema("rrc", aligned=False)
PCI_COUNT = 1008  # TS 38.211 7.4.2.1
MAX_NEIGHBOURS = 8
MAX_OCTETS = 9000  # TS 38.323 4.3.1: the largest PDCP SDU
QUANTITIES = {"rsrp": Quantity.RSRP, "rsrq": Quantity.RSRQ, "sinr": Quantity.SINR}
"""In the order of `CellResult`'s codes."""


Packed: TypeAlias = tuple[int, int | None, bytes]
"""A report's measurement id, its serving PCI, and each cell's `CellResult` as a `RESULT`."""
RESULT = Struct("4h")
_ABSENT = -1


class CellResult(NamedTuple):
    """Codes from 0 to 127. A UE may leave out any of them, and the PCI too."""

    pci: int | None
    rsrp: int | None = None
    rsrq: int | None = None
    sinr: int | None = None


class MeasurementReport(NamedTuple):
    meas_id: int
    serving: CellResult
    """The primary cell."""
    neighbours: tuple[CellResult, ...] = ()


def encode(report: MeasurementReport) -> bytes:
    """A whole UL-DCCH-Message, with each cell's results as those of its SSB."""
    cells = report.serving, *report.neighbours
    if not (
        1 <= report.meas_id <= 64 and len(cells) <= 1 + MAX_NEIGHBOURS and all(map(_fits, cells))
    ):
        raise E2Error(f"cannot encode UL-DCCH-Message: {report} is out of range")
    return writing.write(report.meas_id, cells)


def _fits(result: CellResult) -> bool:
    pci, *codes = (number or 0 for number in result)
    return 0 <= pci < PCI_COUNT and min(codes) >= 0 and max(codes) <= MAX_CODE


def results_tree(data: bytes) -> Tree:
    if len(data) > MAX_OCTETS:
        raise E2Error(f"an RRC message of {len(data)} bytes is over the {MAX_OCTETS} allowed")
    if data and data[0] >> 2:
        raise E2Error("this UL-DCCH-Message is no MeasurementReport (or has its PDCP header still)")
    return SCHEMA.decode("UL-DCCH-Message", data)["measResults"]


def decode(data: bytes) -> MeasurementReport:
    if len(data) > MAX_OCTETS or not (read := rrc_results(data)):
        return from_results(results_tree(data))
    results = (
        CellResult(*(None if n == _ABSENT else n for n in numbers))
        for numbers in RESULT.iter_unpack(read[2])
    )
    return MeasurementReport(read[0], next(results), tuple(results))


def decode_packed(data: bytes) -> Packed:
    """As `decode`, for reports that are to be put in arrays."""
    return (len(data) <= MAX_OCTETS and rrc_results(data)) or packed(decode(data))


def packed(report: MeasurementReport) -> Packed:
    """A file may hold any number. One that is out of range is left out."""
    ends, results = (PCI_COUNT, *[MAX_CODE + 1] * 3), b""
    for result in (report.serving, *report.neighbours):
        pairs = zip(result, ends, strict=True)
        results += RESULT.pack(
            *(n if n is not None and 0 <= n < end else _ABSENT for n, end in pairs)
        )
    return report.meas_id, report.serving.pci, results


def from_results(results: Tree) -> MeasurementReport:
    """Beams, secondary cells and the cells of other radio technologies are passed over."""
    primary = min(results["serving"], key=lambda entry: entry["servCellId"])
    form, neighbours = results.get("neighbours", (None, None))
    others = [*(neighbours if form == "nr" else ())]
    others += [primary["bestNeighbour"]] if "bestNeighbour" in primary else []
    # Results on two kinds of reference signal cannot be compared, so a report gives one kind.
    signal = "ssb" if "ssb" in primary["cell"]["measResult"]["cellResults"] else "csi-RS"

    def result(cell: Tree) -> CellResult:
        pci, codes = cell.get("physCellId"), cell["measResult"]["cellResults"].get(signal, {})
        if pci is not None and pci >= PCI_COUNT:
            raise E2Error(f"not a valid UL-DCCH-Message: there is no PCI {pci}")
        return CellResult(pci, codes.get("rsrp"), codes.get("rsrq"), codes.get("sinr"))

    return MeasurementReport(results["measId"], result(primary["cell"]), (*map(result, others),))

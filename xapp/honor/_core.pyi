"""The loops that every report passes through, compiled from `xapp/core/`.

An argument of the type `object` is of the class that its name says. To import those here would put
every module in one cycle.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from honor.reports import Reports

_T = TypeVar("_T")
_Floats: TypeAlias = NDArray[np.floating]
_Ids: TypeAlias = NDArray[np.int64]
_Indices: TypeAlias = NDArray[np.intp]
_Mask: TypeAlias = NDArray[np.bool_]

# reports.cc

def levels(values: _Floats, /) -> tuple[_Indices, _Floats]:
    """`Reports.level_quantity` and `level_db`."""

def cell_tuples(serving: _Ids, /) -> list[tuple[int, ...]]:
    """Each row without its padding. A cell's UEs share one tuple, which is quick to compare."""

def association(vehicle: _Ids, serving: _Ids, members: int, /) -> dict[int, tuple[int, ...]]:
    """`cell_tuples` by vehicle, each with at most so many `members`."""

def count_cells(cells: _Ids, /) -> dict[int, int]:
    """How often each cell stands in these rows."""

# ues.cc

OVERDUE_PERIODS: float
JUMP_DB: float

def take_routine(
    arrays: object,
    indices: dict[int, int],
    snapshot: object,
    now_s: float,
    least_gap_s: float,
    /,
) -> tuple[_Indices, list[int]]:
    """Takes the reports that are a UE's only news, and show no more than that it is still there.

    Returns each report's index in `arrays`, and the rows that it has left.
    """

def unheard(arrays: object, heard: _Indices, /) -> list[int]:
    """The indices of the connected UEs that are not among `heard`."""

# latest.cc

DELAY_S: float
MAX_AGE_S: float

def merged(
    known: Reports,
    known_indices: _Indices,
    arrived: Reports,
    update: object,
    connected: object,
    periods_s: _Floats,
    /,
) -> Reports:
    """What is known now, with a row for each of the `connected`."""

def unmeasured(reports: Reports, /) -> list[int]:
    """The UEs without a level of their own cell."""

# meter.cc

def totals(scalars: _Floats, /) -> tuple[float, int, int, int, bool]:
    """The latencies' sum and count, the packets sent and delivered, and whether there is a rate."""

def stays(
    counted: _Ids, seen_s: _Floats, heard: _Indices, slot_s: float, /
) -> dict[tuple[int, int], int]:
    """How many of the `heard` were there after one slot and up to another. Advances `counted`."""

# memory.cc

ABSENCE_S: float

class Memory:
    """Lines up what a policy remembers of each UE with the rows of the next Snapshot.

    The Controller says who is who. A UE starts afresh when its level's quantity changes.
    """

    def __init__(self, slot_s: float, /) -> None: ...
    def recall(self, snapshot: object, /) -> tuple[_Indices, _Floats, _Indices]:
        """Each row's row in what was stored, or -1; the time between the UE's last two reports, or
        0 if it has no new one with its own cell; and the stored rows of UEs that may yet return.

        Store those again, after the Snapshot's rows.
        """

class LinkMemory:
    """Remembers a few numbers for each UE and cell, while the UE goes on measuring that cell."""

    def __init__(self, slot_s: float, numbers: int, /) -> None: ...
    def recall(self, snapshot: object, /) -> tuple[_Floats, _Floats, _Ids]:
        """What was stored, shaped like the reports' cells and NaN for a new link; the time since
        each UE's last report; and the cell that served it then.

        The first is also what is stored from now on, so change it in place. The next call may too.
        """

# a3.cc

LAST_RESORT: float
A3_NUMBERS: int

def filter_weight(filter_k: float, elapsed_s: float, /) -> float:
    """TS 38.331 5.5.3.2's a, for samples that are `elapsed_s` apart."""

def a3_scores(
    settings: object,
    state: _Floats,
    level_db: _Floats,
    elapsed_s: _Floats,
    waited_s: _Floats,
    serving: _Indices,
    /,
) -> _Floats:
    """Advances `state` in place: for each link its filtered level, and for how long it has led.

    Both are NaN for a link that has none. For each UE, `elapsed_s` is the time between its last two
    measurements, and `waited_s` that since the last call.
    """

def a3_of_snapshot(
    settings: object,
    memory: LinkMemory,
    snapshot: object,
    waited_s: float,
    follows_every_event: bool,
    /,
) -> _Floats:
    """`a3_scores`, for partial reports and event reports too."""

# assignment.cc and moves.cc

def assign(scores: _Floats, serving: _Indices, seats: _Indices, /) -> _Indices:
    """The column of each vehicle that maximises the summed score (Eq. 1b and 1c).

    `scores` is vehicles by cells, with -inf for a pair that is ruled out. `serving` is the column
    that stays, which must be allowed. An overfull cell is repaired as far as there is room.
    """

def best_moves(
    reports: Reports,
    scores: _Floats,
    limits: object,
    movable: Iterable[int] | None,
    up: tuple[int, ...],
    seats: Mapping[int, int],
    /,
) -> dict[int, tuple[int, ...]]:
    """`assign`, on the cells of each report and within the limits. It gives only those who move."""

# history.cc

MID: int
NUMBERS: int
LOSSY_DB: float
RSRQ_TO_SINR_DB: float

def advance(state: _Floats, heard: object, now_s: float, /, rows: _Indices | None = None) -> None:
    """Takes these measurements into `state`. One that it has already taken changes nothing."""

def in_question(heard: object, /, rows: _Indices | None = None) -> _Indices:
    """On a cellular road, the UEs that the network is asked about: not those far inside a cell."""

def by_snr(reports: Reports, /) -> bool:
    """Whether most of the UEs whose own cell is measured report an SNR."""

def heard_of(reports: Reports, /) -> tuple[tuple[NDArray[Any], ...], _Mask]:
    """The fields of `Heard`, and whether each UE's quality comes from RSRQ."""

def sharing(cells: _Ids, unseen: Mapping[int, int], /) -> tuple[_Indices, _Indices]:
    """`Links.cell` and `others`. `unseen` counts each cell's UEs that have no row."""

# features.cc

CANDIDATES: int
CELLULAR_CANDIDATES: int
NOISE: float
STRAIN_SINR: float

def pair_features(links: object, rsus: bool, rows: _Indices | None, /) -> tuple[_Indices, _Floats]:
    """`Scored.candidates` and `features`."""

# scoring.cc

PING_PONG_PRICE: float
FAILING_DB: float
PATIENCE_S: float
RESCUE_LEAD_DB: float
FAMILIAR_MARGIN_DB: float
FAMILIAR_FACTOR: int

def load_of(links: object, /) -> _Floats:
    """Per UE, the mean number of UEs on the cells that it hears."""

class Pricing:
    """One `Radio` of a model's card. `care` scales every price but the handover's."""

    def __init__(self, radio: object, care: float, /) -> None: ...
    @property
    def rsus(self) -> bool: ...
    def prices_at(self, load: _Floats, shared: _Mask, /) -> _Floats:
        """UEs by `HEADS`. Between the loads that were trained, the logarithms are interpolated."""

    def score(
        self, links: object, rows: _Indices | None, candidates: _Indices, costs: _Floats, /
    ) -> tuple[_Floats, _Floats, _Floats, NDArray[np.int8]]:
        """`Scored.scores`, `prices`, `staying_q` and `doubts`."""

# rmr.cc

MAX_FRAME_BYTES: int

class FrameCutter:
    def feed(
        self, kind: type[_T], origin: object, data: bytes | memoryview, /
    ) -> tuple[list[_T], str]:
        """The messages that are whole now, and what is wrong with the next, if anything is."""

# e2ap.cc. Here and below, `None` means that asn1tools must decide.

def indication(kind: type[_T], request_kind: type, pdu: bytes, /) -> _T | None:
    """A report whose IEs stand in the standard's order."""

def copy_values(message: bytes, /) -> dict[int, int | bytes] | None:
    """The RAN parameters of an RC message copy, if all are short elements."""

# kpm.cc

class KpmRows:
    """The UEs of one indication."""

class KpmReader:
    """Reads one node's messages of format 3.

    `meanings` gives each name's field and the cell that the name holds, or 0. The fields count
    through `QUANTITIES` and `SCALARS`, and the last marks a secondary cell. `asked` has the names
    and labels of reports that name nothing. `limits` are the latency's units to a ms, its most ms,
    the highest count and a UE's most cells. `number_of` gives the vehicle with a UE id.
    """

    def __init__(
        self,
        meanings: dict[str, tuple[int, int]],
        asked: list[tuple[str, int]],
        units: list[Any],
        limits: tuple[float, float, float, int],
        number_of: Callable[[bytes], int | None],
        /,
    ) -> None: ...
    def read(self, cell: int, message: bytes, /) -> tuple[KpmRows, _Ids, int] | None:
        """Also their vehicles, and a bit for each quantity that had an impossible value."""

def joined_rows(parts: list[KpmRows], /) -> tuple[Reports, NDArray[np.int8]]:
    """Ascending by vehicle, with two rows for one that is listed twice. Also each row's UE id: its
    size, and then its octets."""

class VehicleCount:
    def add(self, vehicles: _Ids | list[int], /) -> int:
        """Returns how many different ones it has been given."""

# rrc.cc

UNRESOLVED: int

def rrc_results(message: bytes, /) -> tuple[int, int | None, bytes] | None:
    """`honor.e2.rrc.Packed`, of a MeasurementReport without extensions."""

def rrc_reports(
    measured: list[Any], time_ms: int, neighbours: object, in_db: _Floats, /
) -> tuple[Reports, tuple[int, int, int]]:
    """The reports, and by reason how many neighbours were no target."""

"""The hot path of a crowded road: many KPM messages of format 3, read at once into arrays.

PER says where a UE's item starts only by where the one before it ends. So the starts are guessed
from the GUAMI that each item holds, and all items are read side by side. A message counts as read
only if its items then follow each other without a gap. Any other is left to the plain decoders.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from honor.e2 import kpm, quick
from honor.e2.codec import E2Error
from honor.e2.kpm import Column
from honor.reports import NO_CELL, Floats, Ids, Indices, Mask

_MAX_LAYOUTS = 48
_MAX_PLMNS = 4
_MAX_RECORDS = 127
_UE_OCTETS = 34  # The longest id that `quick.ue_end` takes
_GUAMI_OCTETS = 7
_ID_SIZES = np.arange(5, 0, -1)[:, None]  # The longest first: its own octets can mimic a shorter.
_BEFORE_A_CGI = int.from_bytes(quick.CELL_LABEL[-4:-1])
_HAS_NAMES, _HAS_PERIOD = 0x40, 0x20
_MARGIN = bytes(_UE_OCTETS)
_INTEGER, _REAL, _NO_VALUE, _OTHER = range(4)

# By the bits used of a record's first octet, and its first five bits: see `quick._records`.
_used, _head = np.divmod(np.arange(256), 32)
_FORM = np.minimum(_head >> 2, _OTHER).astype(np.int8)
_SKIP = np.choose(_FORM, [_used + 12 >> 3, (_used + 10 >> 3) + 1, _used + 3 >> 3, 0])
_SIZE = np.where(_FORM == _INTEGER, _head + 1, 0)
_USED = np.where(_FORM == _NO_VALUE, _used + 3 & 7, 0)
_IS_REAL = (_FORM == _REAL).astype(np.intp)
_REAL_SCALE = np.full((256, 256), np.nan)
"""By a REAL's first two octets, in base 2 with a one-octet exponent (X.690 8.5.7)."""
_REAL_SCALE[[0x80, 0xC0]] = np.ldexp([[1.0], [-1.0]], np.arange(256).astype(np.int8))


class Layout(NamedTuple):
    """Items that name the same measurements, though of other cells."""

    rows: Indices
    columns: tuple[Column, ...] | None
    """The first item's. `None` where they name none."""
    labels: Ids | None = None
    """Rows by columns, `NO_CELL` where a column has no label."""


class Items(NamedTuple):
    """A row for each UE's item, in the order of the messages."""

    is_read: Mask
    """For each message. The rows of the others mean nothing."""
    message: Indices
    ue_octets: list[bytes]
    """For `quick.ue_id`. Other octets follow the id's own."""
    amf_ue_ngap_id: Ids
    guami: Ids
    counts: Indices
    records: Floats
    """The first `counts` of each row are its own. NaN is no value."""
    layouts: list[Layout]


class _Octets:
    """Reads at many places at once. A place may lie anywhere, and then gives nonsense."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.octets = np.frombuffer(data, np.uint8)

    def at(self, places: Indices) -> Indices:
        return self.octets.take(places, mode="clip").astype(np.intp)

    def runs(self, places: Indices, size: int) -> NDArray[np.void]:
        last = len(self.data) - size
        return np.ndarray(last + 1, f"V{size}", self.data, 0, (1,))[np.minimum(places, last)]

    def numbers(self, places: Indices, sizes: Indices | int) -> NDArray[np.uint64]:
        """Unsigned, of up to eight octets."""
        unused_bits = np.asarray(64 - 8 * sizes).astype(np.uint64)
        numbers: NDArray[np.uint64] = self.runs(places, 8).view(">u8") >> unused_bits
        return numbers


def ue_count(message: bytes) -> int:
    """What a message of format 3 declares, or else 0."""
    body = _body(message)
    return int.from_bytes(body[1:3]) + 1 if body else 0


def _body(message: bytes) -> memoryview | bytes:
    if message[:2] != kpm.FORMAT_3_LEAD:
        return b""
    try:
        if message[2] >= 0xC0:  # In fragments
            return bytes(kpm.SCHEMA.decode("Octets", message[2:]))
        return memoryview(message)[quick.rest(message, 2) :]
    except (quick.Unusual, LookupError, E2Error):
        return b""


def read(messages: Sequence[bytes]) -> Items:
    bodies = [_body(message) for message in messages]
    data = _Octets(b"".join([_MARGIN, *bodies, _MARGIN]))
    bounds = np.cumsum([len(_MARGIN), *map(len, bodies)])
    start, guami_at = _guess_starts(data, bounds[:-1][np.diff(bounds) > _GUAMI_OCTETS] + 3)
    inside = start < bounds[-1]
    start, guami_at = start[inside], guami_at[inside]
    message = np.searchsorted(bounds, start, side="right") - 1
    stop = np.minimum(np.append(start[1:], bounds[-1]), bounds[message + 1])

    at = guami_at + _GUAMI_OCTETS
    given = data.at(start)
    f1ap = np.where(given & 2, data.at(at), -16)  # Without one, no octet is passed.
    at += (f1ap >> 3) + 2
    e1ap = np.where(given & 1, data.numbers(at, 3).astype(np.intp), -128)
    at += np.minimum(e1ap >> 5, 3) + 4 + (data.at(start + 1) >> 7) * 8
    head = data.numbers(at, 5).astype(np.int64)
    flags, counts = head >> 32, head & 0xFF
    usual = (f1ap < 0x20) & (head & 0xFFFFFF00 == 0) & (counts > 0) & (counts <= _MAX_RECORDS)
    usual &= (flags > 0) & (flags & ~(_HAS_NAMES | _HAS_PERIOD) == 0)
    usual &= (e1ap < 0x80) & (e1ap & 0x1F == 0)
    counts = np.where(usual, counts, 1)
    records, at, used, sound = _records(data, at + 5, counts)
    usual &= sound

    named = flags & _HAS_NAMES > 0
    at += named & (used > 0)
    used[named] = 0
    layouts = [Layout(np.flatnonzero(usual & ~named), None)]
    unknown = np.flatnonzero(usual & named & (at < stop))
    usual &= ~named
    while len(unknown) and len(layouts) <= _MAX_LAYOUTS:
        layout, size, unknown = _next_layout(data, unknown, at, stop)
        if layout:
            layouts.append(layout)
            usual[layout.rows] = True
            at[layout.rows] += size
    period_size = (data.numbers(at, 2).astype(np.intp) >> 14 - used & 3) + 1
    usual &= np.where(flags & _HAS_PERIOD, at + (used + 9) // 8 + period_size, at) == stop

    found = np.bincount(message, minlength=len(messages))
    is_read = data.numbers(bounds[:-1], 3).astype(np.intp) + 1 == found
    is_read &= np.append(start, 0)[found.cumsum() - found] == bounds[:-1] + 3
    is_read &= data.at(bounds[:-1]) == 0
    is_read[message[~usual]] = False
    return Items(
        is_read,
        message,
        data.runs(start, _UE_OCTETS).tolist(),
        data.numbers(start + 2, guami_at - start - 2).astype(np.int64),
        data.numbers(guami_at, _GUAMI_OCTETS).astype(np.int64),
        counts,
        records,
        [layout for layout in layouts if len(layout.rows)],
    )


def _guess_starts(data: _Octets, firsts: Indices) -> tuple[Indices, Indices]:
    """Of gNB UE ids and of their GUAMIs, which have the PLMN of some message's first."""
    leads = data.numbers(firsts + 3 + (data.at(firsts + 1) >> 2 & 7), 4)
    leads = leads[(leads > 0) & (leads >> 24 == 0) & (data.at(firsts) & 0xFC == 0)]
    found = [np.empty(0, np.intp)]
    for lead, _ in Counter(leads.tolist()).most_common(_MAX_PLMNS):
        octets = data.octets
        at = np.flatnonzero((octets[5:-1] == lead >> 8 & 0xFF) & (octets[6:] == lead & 0xFF))
        around = data.numbers(at, 7)
        found.append(at[(around & 0xFFFFFFFF == lead) & (around >> 32 != _BEFORE_A_CGI)] + 3)
    guami_at = np.sort(np.concatenate(found))
    starts = guami_at - 2 - _ID_SIZES
    first, heads = firsts[np.searchsorted(firsts, guami_at) - 1], data.numbers(starts, 2)
    fits = (heads & 0xFC7F == _ID_SIZES - 1 << 2) & (starts >= first)
    # The end of the item before can mimic a start too, but hardly with a message's usual members.
    usual = fits & (heads & 0xFF80 == data.numbers(first, 2) & 0xFF80)
    kept = np.flatnonzero(fits.any(axis=0) & (data.at(guami_at) == 0))
    best = np.add(fits, usual, dtype=np.int8).argmax(axis=0)
    start, guami_at = starts[best[kept], kept], guami_at[kept]
    order = np.argsort(start, kind="stable")
    return start[order], guami_at[order]


def _records(data: _Octets, at: Indices, counts: Indices) -> tuple[Floats, Indices, Indices, Mask]:
    """Also the octet that follows each row, the bits used of it, and whether the row is sound."""
    shape = counts.max(initial=1), len(at)
    heads, ends, sizes = (np.empty(shape, np.intp) for _ in range(3))
    used = np.zeros_like(at)
    for place in range(shape[0]):
        if used.any():
            head = (data.at(at) << 8 | data.at(at + 1)) >> 11 - used & 31 | used << 5
        else:
            head = data.at(at) >> 3
        at = at + _SKIP[head]
        size = _SIZE[head] + _IS_REAL[head] * data.at(at - 1)
        at, used = at + size, _USED[head]
        heads[place], ends[place], sizes[place] = head, at, size
    form = _FORM[heads]
    real = (form == _REAL) & (sizes > 0)
    scale = _REAL_SCALE.ravel()[data.runs(ends - sizes, 2).view(">u2")]
    sizes -= 2 * real
    records = np.where(real, scale, 1.0) * data.numbers(ends - sizes, sizes).astype(np.float64)
    wrong = (form == _OTHER) | real & ((sizes < 1) | (sizes > 8) | np.isnan(scale))
    records[form == _NO_VALUE] = np.nan
    last = counts - 1, np.arange(len(at))
    sound = ~(wrong & (np.arange(shape[0])[:, None] < counts)).any(axis=0)
    return records.T, ends[last], _USED[heads[last]], sound


def _next_layout(
    data: _Octets, rows: Indices, at: Indices, stop: Indices
) -> tuple[Layout | None, int, Indices]:
    """That of the first row, the octets of its list of measurements, and the rows that are left."""
    text = data.data[at[rows[0]] : stop[rows[0]]]
    try:
        columns, ends = quick.columns_with_ends(text, 0)
    except (quick.Unusual, LookupError, E2Error):
        return None, 0, rows[1:]
    labelled = [place for place, column in enumerate(columns) if column.cell is not None]
    cgis = np.array([ends[place] - quick.CGI_OCTETS for place in labelled], dtype=np.intp)
    size = ends[-1]
    fixed = np.zeros(size + -size % 8, np.uint8)
    fixed[:size] = 0xFF
    fixed[cgis[:, None] + np.arange(quick.CGI_OCTETS)] = 0
    alike = stop[rows] - at[rows] == len(text)
    lists = data.runs(at[rows[alike]], len(fixed)).view(np.uint64).reshape(-1, len(fixed) // 8)
    lists &= fixed.view(np.uint64)
    alike[alike] = (lists == lists[0]).all(axis=1)
    labels = np.full((np.count_nonzero(alike), len(columns)), NO_CELL)
    labels[:, labelled] = data.numbers(at[rows[alike], None] + cgis, quick.CGI_OCTETS) >> 4
    return Layout(rows[alike], columns, labels), size, rows[~alike]

"""Joins rows into reports, each with one serving cell and one value for each measurement."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from honor.reports import (
    COUNTERS,
    NO_CELL,
    NOT_HEARD,
    QUANTITIES,
    SCALARS,
    Floats,
    Ids,
    Indices,
    Mask,
    Measurements,
    ReportKind,
    Reports,
)
from honor_training.importers.account import Account
from honor_training.importers.labels import MAX_CELLS, NONE
from honor_training.importers.layout import MEASUREMENTS, Source
from honor_training.importers.quantities import LEAST, MOST, RangeCheck
from honor_training.importers.spool import Clock, Role, Rows
from honor_training.importers.totals import Totals

_SCALARS = MEASUREMENTS[len(QUANTITIES) :]
_COUNTS = slice(_SCALARS.index(COUNTERS[0]), _SCALARS.index(COUNTERS[-1]) + 1)
_IS_COUNT = np.isin(MEASUREMENTS, COUNTERS)
_IS_SHARE = _IS_COUNT | np.isin(MEASUREMENTS, ("throughput_mbps", "sent_kbps", "delivered_kbps"))
"""Those that add up over the cells that serve a UE."""
_CELL_CODES = 2 * MAX_CELLS + 1  # Cells, bearers and none
_NEVER_US = -(2**62)


@dataclass(frozen=True, slots=True)
class Codes:
    """Tables by the code of a label. Those of cells end with an entry for no label."""

    vehicle: Ids
    same_cell: Ids
    """The code itself, but for a PCI without its carrier that stands for one cell."""
    cell: Ids
    """`NO_CELL` for those that are not on the road."""
    reporting: Mask


class Joined(NamedTuple):
    slots: Ids
    """Those in which something was reported, ascending."""
    slot: Ids
    """Of each report."""
    reports: Reports
    reused: Mask
    """The reports whose UE has taken over another's id."""

    @property
    def sizes(self) -> Indices:
        """The reports in each of `slots`."""
        return np.diff(np.append(self.slot.searchsorted(self.slots), len(self.slot)))


class _Values(NamedTuple):
    report: Indices
    cell: Ids
    what: Indices
    role: NDArray[np.int8]
    time_us: Ids
    value: Floats

    def take(self, at: Indices | Mask) -> "_Values":
        return _Values(*(column[at] for column in self))  # type: ignore[arg-type]


class Joiner:
    """Takes whole slots in order of time. It counts what it meets in `findings`."""

    def __init__(self, source: Source, clock: Clock, codes: Codes, account: Account) -> None:
        self._source, self._clock, self._codes, self._account = source, clock, codes, account
        self.findings: Counter[str] = Counter()
        self.ranges, self.totals = RangeCheck(), Totals(len(codes.vehicle))
        self._rank = np.argsort(np.argsort(codes.vehicle))
        self._last_us = np.full(len(codes.vehicle), _NEVER_US)
        self._last_cell = np.full(len(codes.vehicle), NONE)
        self._undecided: dict[int, tuple[int, set[int]]] = {}

    def join(self, rows: Rows) -> Joined:
        codes, source = self._codes, self._source
        slot, serving = self._clock.slot(rows.time_us), codes.same_cell[rows.serving]
        row_of = np.repeat(np.arange(len(slot)), rows.sizes)
        leads = serving != NONE
        if not source.has_serving_cells:
            leads[row_of[rows.entries["role"] != Role.SCALAR]] = True
        order = np.lexsort((self._rank[rows.ue], slot))
        report_of, last_row, age_s = self._reports(rows, slot, leads, order)
        ue, time_us = rows.ue[last_row], rows.time_us[last_row]
        reported = np.bincount(report_of[leads], minlength=len(ue)) > 0
        before = _previous(ue, reported)
        cell = self._serving(report_of[order], serving[order], ue, time_us, before)
        gap_us = time_us - np.where(before < 0, self._last_us[ue], time_us[before])
        reused = (gap_us > (source.reuse_after_s or np.inf) * 1e6) & (gap_us < -_NEVER_US // 2)
        self._last_us[ue[reported]], self._last_cell[ue[reported]] = (
            time_us[reported],
            cell[reported],
        )
        kept = cell != NONE if source.has_serving_cells else reported
        self.findings["unserved"] += int((~reported).sum())
        self.findings["off_road"] += int((reported & ~kept).sum())
        self.findings["reused"] += int((reused & kept).sum())

        values = self._values(rows, row_of, report_of, cell, reported, kept)
        values = self._merged(values._replace(report=(kept.cumsum() - 1)[values.report]))
        ue, cell, age_s, reused = ue[kept], cell[kept], age_s[kept], reused[kept]
        is_level = values.what < len(QUANTITIES)
        kind = ReportKind.PARTIAL if source.partial else ReportKind.COMPLETE
        reports = Reports.from_arrays(
            codes.vehicle[ue],
            codes.cell[cell, None],
            np.full(len(ue), kind, dtype=np.int8),
            age_s,
            self._scalars(values.take(~is_level), ue, cell, reused),
            self._measurements(values.take(is_level), age_s),
        )
        return Joined(np.unique(slot[leads]), slot[last_row][kept], reports, reused)

    def _reports(
        self, rows: Rows, slot: Ids, leads: Mask, order: Indices
    ) -> tuple[Indices, Indices, Floats]:
        """Each row's report, and each report's last leading row and age.

        A row that names the serving cell at a new time starts a report. Other rows join the one
        before them in their slot, or else the first. A slot's last report has its slot's time.
        """
        time_us, leads = rows.time_us[order], leads[order]
        starts = _changes(slot[order], rows.ue[order])
        group = starts.cumsum() - 1
        leading = np.flatnonzero(leads)
        if not self._source.one_report_a_slot:
            later = leading[_changes(group[leading], time_us[leading]) & ~_changes(group[leading])]
            stamp = _changes(group, time_us)
            starts[np.flatnonzero(stamp)[stamp.cumsum()[later] - 1]] = True
        report = starts.cumsum() - 1
        last = np.flatnonzero(starts)
        last[report[leading]] = leading
        end_us = np.zeros(len(order), dtype=np.int64)
        end_us[group[last]] = time_us[last]
        report_of = np.empty_like(report)
        report_of[order] = report
        return report_of, order[last], (end_us[group[last]] - time_us[last]) / 1e6

    def _serving(self, report: Indices, named: Ids, ue: Ids, time_us: Ids, before: Indices) -> Ids:
        """While the source still holds a UE, the other cell is the handover's target."""
        known = self._codes.reporting[named]
        report, named = report[known], named[known]
        cell = np.full(len(ue), NONE)
        cell[report] = named
        for index in np.unique(report[named != cell[report]]).tolist():
            candidates = named[slice(*report.searchsorted([index, index + 1]))].tolist()
            who, earlier = int(ue[index]), before[index]
            source = int(self._last_cell[who] if earlier < 0 else cell[earlier])
            last_us = int(self._last_us[who] if earlier < 0 else time_us[earlier])
            if self._undecided.get(who) == (last_us, set(candidates)):
                cell[index] = source
            else:
                cell[index] = next(c for c in reversed(candidates) if c != source)
            self._undecided[who] = int(time_us[index]), set(candidates)
            self.findings["two_cells"] += 1
        return cell

    def _values(
        self, rows: Rows, row_of: Indices, report_of: Indices, cell: Ids, reported: Mask, kept: Mask
    ) -> _Values:
        """Those that belong to a report and a cell of the road, and can be true."""
        entries, report, account = rows.entries, report_of[row_of], self._account
        what, role, value = (np.array(entries[name]) for name in ("what", "role", "value"))
        own, level = entries["cell"].astype(np.int64), role != Role.SCALAR
        own = np.where(level & (own == NONE), cell[report], self._codes.same_cell[own])
        quantity = np.where(level, what, 0).astype(np.intp)
        self.ranges.add(report[level], quantity[level], (role == Role.LISTED)[level], value[level])
        left = np.ones(len(report), dtype=np.bool_)
        for reason, passed in (
            ("no_serving_cell", reported[report]),
            ("unlisted_cell", kept[report] & (~level | (self._codes.cell[own] != NO_CELL))),
            ("impossible", ~level | (value <= MOST[quantity])),
        ):
            account.leave_out(reason, np.count_nonzero(left & ~passed))
            left &= passed
        value[level & (value < LEAST[quantity])] = NOT_HEARD
        values = _Values(report, own, what.astype(np.intp), role, rows.time_us[row_of], value)
        key = (report * _CELL_CODES + own + 1) * len(MEASUREMENTS) + what
        at = np.flatnonzero(left)
        return values.take(at[np.argsort(key[at], kind="stable")])

    def _merged(self, values: _Values) -> _Values:
        """One value for each report, cell and measurement. They come and go in that order."""
        starts = _changes(values.report, values.cell, values.what)
        if not starts.all():
            values = self._without_duplicates(values, starts)
            starts = _changes(values.report, values.cell, values.what)
        self._account.kept += len(starts)
        self._account.not_heard += int(np.count_nonzero(values.value == NOT_HEARD))
        if starts.all():
            return values
        self._account.merged += int(np.count_nonzero(~starts))
        group, heard = starts.cumsum() - 1, values.value > NOT_HEARD
        total, count = (np.bincount(group, w) for w in (np.where(heard, values.value, 0), heard))
        last = values.take(np.roll(starts, -1))
        mean = np.where(count > 0, total / np.maximum(count, 1), NOT_HEARD)
        counts = last.value if self._source.totals else total
        return last._replace(value=np.where(_IS_COUNT[last.what], counts, mean))

    def _without_duplicates(self, values: _Values, starts: Mask) -> _Values:
        """Of one time's values, the last by role and then by row. Of listed ones, the strongest."""
        stamp = (starts | _changes(values.time_us)).cumsum() - 1
        several = np.flatnonzero(np.bincount(stamp)[stamp] > 1)
        some = values.take(several)
        strength = np.where(some.role == Role.LISTED, some.value, 0)
        order = np.lexsort((strength, some.role, stamp[several]))
        several, some = several[order], some.take(order)
        first = _changes(stamp[several])
        wins = np.roll(first, -1)
        same = some.value == some.value[wins][first.cumsum() - 1]
        listed = some.role == Role.LISTED
        self._account.leave_out("repeated", (same & ~wins).sum())
        self._account.leave_out("same_cell_twice", (~same & listed).sum())
        self._account.leave_out("contradicted", (~same & ~listed).sum())
        self.findings["contradicted"] += len(np.unique(some.report[~same & ~listed]))
        self.findings["contradictions"] += int((~same).sum())
        keep = np.ones(len(stamp), dtype=np.bool_)
        keep[several[~wins]] = False
        return values.take(keep)

    def _measurements(self, levels: _Values, age_s: Floats) -> Measurements:
        starts = _changes(levels.report, levels.cell)
        table = np.full((int(starts.sum()), len(QUANTITIES)), np.nan)
        table[starts.cumsum() - 1, levels.what] = levels.value
        row = levels.report[starts]
        return Measurements(row, self._codes.cell[levels.cell[starts]], table, age_s[row])

    def _scalars(self, values: _Values, ue: Ids, cell: Ids, reused: Mask) -> Floats:
        """Counts add up over the cells that served the UE. A latency is the serving cell's."""
        table = np.full((len(ue), len(_SCALARS)), np.nan)
        flat, at = table.ravel(), values.report * len(_SCALARS) + values.what - len(QUANTITIES)
        flat[at] = values.value
        own = values.cell == cell[values.report]
        flat[at[own]] = values.value[own]
        adds = _IS_SHARE[values.what] & ~(_IS_COUNT[values.what] & bool(self._source.totals))
        flat[at[adds]] = np.bincount(at[adds], values.value[adds])[at[adds]]
        if self._source.totals is not False:
            steps = self.totals.steps(ue, table[:, _COUNTS], reused)
            if self._source.totals:
                lost = int((np.isnan(steps) & ~np.isnan(table[:, _COUNTS])).sum())
                self._account.leave_out("no_earlier_total", lost)
                self._account.kept -= lost
                table[:, _COUNTS] = steps
        _derive_delivered(dict(zip(_SCALARS, table.T, strict=True)))
        return table[:, : len(SCALARS)]


def _derive_delivered(columns: dict[str, Floats]) -> None:
    """Packets sent, times the received over the sent bit rate."""
    rate_kbps = columns["delivered_kbps"]
    with np.errstate(all="ignore"):
        packets = np.rint(columns["packets_sent"] * rate_kbps / columns["sent_kbps"])
    known = (packets < 1e12) & (columns["packets_sent"] > 0)
    columns["packets_delivered"][known] = packets[known]
    columns["packets_delivered"][rate_kbps == 0] = 0


def _changes(*columns: NDArray[Any]) -> Mask:
    """Where one of the columns differs from the row before, and the first row."""
    changed = np.zeros(len(columns[0]), dtype=np.bool_)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def _previous(ue: Ids, among: Mask) -> Indices:
    """For each of the reports `among` them, its UE's one before, or -1."""
    at = np.flatnonzero(among)
    at = at[np.argsort(ue[at], kind="stable")]
    before = np.full(len(ue), -1)
    before[at] = np.where(_changes(ue[at]), -1, np.roll(at, 1))
    return before

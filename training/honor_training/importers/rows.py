"""From a table's text to values in HONOR's units, each with its time, UE and cell."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from honor.errors import InputError
from honor.reports import COUNTERS, QUANTITIES, Floats, Ids, Mask
from honor_training.importers import spelling
from honor_training.importers.account import Account
from honor_training.importers.database import Database
from honor_training.importers.fields import Fields, read_fields
from honor_training.importers.labels import MAX_CELLS, MAX_UES, NONE, PART_MARK, Labels, fixed_label
from honor_training.importers.layout import MEASUREMENTS, Id, Layout, Value
from honor_training.importers.spool import ENTRY, Role, Rows
from honor_training.importers.tables import Note
from honor_training.importers.times import AmbiguousDate, Dates

_MAX_VALUE = 1e12  # Of a time in seconds, a latency, a count or a rate
_MAX_FOOTER_ROWS = 100


class RowReader:
    """Reads one run's tables, which share their labels."""

    def __init__(self, database: Database, account: Account, note: Note) -> None:
        self.ues, self.cells = Labels("UEs", MAX_UES), Labels("cells", MAX_CELLS)
        self.bearers = Labels("bearers", MAX_CELLS)
        self.footer_rows = 0
        """Of the last table."""
        self._database, self._account, self._note = database, account, note
        self._first_s: float | None = None
        self._label = lru_cache(4 * MAX_CELLS)(lambda parse, text, mark: parse(text, mark))

    def rows(self, layout: Layout, copy: Path) -> Iterator[Rows]:
        self._layout, self.footer_rows = layout, 0
        self._footer: Callable[[], InputError] | None = None
        self._dates = Dates(self._database, layout.time_format, self._first_s)
        self._judged = np.zeros((len(layout.values), 2), dtype=np.int64)
        any_time = False
        for fields in read_fields(self._database, layout, copy):
            time_s, data = self._times(fields)
            any_time |= not np.isnan(time_s).all()
            yield self._rows(fields, time_s, data)
        name = layout.table.path.name
        if self._footer and not any_time:
            raise self._footer()
        if self._footer:
            self._note(
                f"The last {self.footer_rows} lines of {name} are a footer, and were left out."
            )
        if len(self._dates.days) > 1:
            self._note(
                f"{name} has only the time of day, taken to span {len(self._dates.days)} days."
            )
        for value, (read, impossible) in zip(layout.values, self._judged, strict=True):
            if 2 * impossible > max(read, 10):
                raise InputError(
                    f"{layout.table.path}: {impossible} of {read} values of "
                    f"{layout.table.names[value.column]!r} are impossible as {value.measurement}: "
                    "check the column, its unit and its decimal mark"
                )

    def _times(self, fields: Fields) -> tuple[Floats, Mask]:
        """NaN where a row has no time, and which rows are not comment, header or footer."""
        layout, batch, column = self._layout, fields.batch, self._layout.time[0]
        data = ~np.asarray(batch["comment"].fill_null(False))
        texts = batch[f"c{column}"]
        if layout.time_unit_s is None:
            if len(layout.time) > 1:
                texts = pc.binary_join_element_wise(*(batch[f"c{c}"] for c in layout.time), " ")
            try:
                time_s = self._dates.seconds(texts)
            except AmbiguousDate as error:
                raise fields.refusal(error.args[0], column, error.args[1]) from None
            cause = f"is not a date {self._dates.wanted}: set `time_format`, or units.time"
            cause += " (a spreadsheet's serial dates are `days`)"
        else:
            if (cut := pc.match_substring_regex(texts, spelling.SHORTENED)).true_count:
                raise fields.refusal(cut.index(True).as_py(), column, spelling.SHORTENED_CAUSE)
            time_s = fields.numbers(column, np.zeros_like(data)).values * layout.time_unit_s
            cause = "is not a time in the given unit: check units.time and `decimal`"
        timed = data & (np.abs(time_s) <= _MAX_VALUE)
        if self._first_s is None and timed.any():
            self._first_s = time_s[timed][0]
        unread = data & ~timed & np.asarray(batch[f"c{column}"].is_valid())
        if unread.any() or self._footer:
            data &= ~self._not_data(fields, unread, timed, cause)
        if (pc.max(pc.binary_length(batch["spare"])).as_py() or 0) and (
            over := data
            & (np.asarray(pc.binary_length(pc.utf8_trim_whitespace(batch["spare"]))) > 0)
        ).any():
            cause = f"more values than the header's {len(layout.table.names)} columns"
            raise fields.refusal(int(over.argmax()), None, cause)
        return np.where(timed, time_s, np.nan), data

    def _not_data(self, fields: Fields, unread: Mask, timed: Mask, cause: str) -> Mask:
        """Text in place of a time is the header again, where files were joined, or a footer."""
        layout, column = self._layout, self._layout.time[0]
        skipped, footer = np.zeros_like(unread), 0 if self._footer else None
        for row in np.flatnonzero(unread).tolist():
            text = fields.batch[f"c{column}"][row].as_py()
            plain = spelling.plain(text)
            if text.strip() == layout.table.names[column].strip():
                skipped[row] = True
            elif plain and plain not in spelling.NO_VALUE and plain not in layout.missing:
                refusal = partial(fields.refusal, row, column, cause)
                values = (fields.batch[f"n{value.column}"][row] for value in layout.values)
                if plain.lstrip("-")[:1].isdigit() and any(value.is_valid for value in values):
                    raise self._footer() if self._footer else refusal()
                if footer is None:
                    footer, self._footer = row, refusal
        if self._footer and footer is not None:
            skipped[footer:] = True
            self.footer_rows += fields.rows - footer
            if timed[footer:].any() or self.footer_rows > _MAX_FOOTER_ROWS:
                raise self._footer()
        return skipped

    def _rows(self, fields: Fields, time_s: Floats, data: Mask) -> Rows:
        layout, account, timed = self._layout, self._account, ~np.isnan(time_s)
        ue = self._codes(fields, layout.ue, self.ues, timed)
        usable = timed & (ue != NONE)
        serving = self._codes(fields, layout.serving, self.cells, usable)
        reporter = (
            serving if layout.reporter is None else self._reporter(fields, layout.reporter, usable)
        )
        entries = np.empty((fields.rows, len(layout.values)), ENTRY)
        kept = np.empty(entries.shape, dtype=np.bool_)
        cells: dict[Id, Ids] = {}
        unselected: dict[int, Mask] = {}
        for at, value in enumerate(layout.values):
            selected = data & fields.selected(value.where)
            numbers, filled = fields.numbers(value.column, usable & selected)
            unselected[value.column] = unselected.get(value.column, filled & data) & ~selected
            numbers = self._converted(value, numbers)
            what = MEASUREMENTS.index(value.measurement)
            tests = {"no_time": timed, "no_ue": usable, "no_value": ~np.isnan(numbers)}
            cell, role = serving, Role.SERVING
            if what >= len(QUANTITIES):
                cell, role = reporter, Role.SCALAR
                tests["impossible"] = (numbers >= 0) & (numbers <= _MAX_VALUE)
                if value.measurement in COUNTERS:
                    tests["impossible"] &= numbers == np.rint(numbers)
            elif value.cell:
                if value.cell not in cells:
                    cells[value.cell] = self._codes(fields, value.cell, self.cells, usable)
                cell = cells[value.cell]
                role = Role.FIXED if isinstance(value.cell.parts, str) else Role.LISTED
                tests["no_cell"] = cell != NONE
            left = filled & selected
            account.read += (count := int(np.count_nonzero(left)))
            for reason, passed in tests.items():
                left &= passed
                before, count = count, int(np.count_nonzero(left))
                account.leave_out(reason, before - count)
                if reason == "impossible":
                    self._judged[at] += before, before - count
            kept[:, at], column = left, entries[:, at]
            column["value"], column["cell"], column["what"], column["role"] = (
                numbers,
                cell,
                what,
                role,
            )
        account.read += (count := sum(int(rows.sum()) for rows in unselected.values()))
        account.leave_out("not_selected", count)
        time_us = np.rint(time_s[usable] * 1e6).astype(np.int64)
        flat = np.compress(kept.ravel(), entries.ravel().view(f"V{ENTRY.itemsize}")).view(ENTRY)
        paces = np.zeros_like(usable)
        if layout.serving:
            named = fields.batch[f"c{layout.serving.parts[0]}"].is_valid()
            paces = np.asarray(named) & fields.selected(layout.serving.where)
        sizes = kept.sum(axis=1)[usable]
        return Rows(time_us, ue[usable], serving[usable], paces[usable], sizes, flat)

    def _reporter(self, fields: Fields, id_: Id, rows: Mask) -> Ids:
        """A cell's code, or past those a code of its own for a bearer or a cell off the road."""
        if isinstance(id_.parts, str) and id_.parts in self.cells.codes:
            return np.full(fields.rows, self.cells.codes[id_.parts])
        codes = self._codes(fields, id_, self.bearers, rows)
        return np.where(codes == NONE, NONE, codes + MAX_CELLS)

    def _converted(self, value: Value, numbers: Floats) -> Floats:
        marks: list[float] = list(spelling.NO_VALUE_NUMBERS)
        for text in self._layout.missing:
            marks += spelling.readings(text)
        for mark in marks:
            numbers[numbers == mark] = np.nan
        with np.errstate(all="ignore"):
            return value.convert(numbers)

    def _codes(self, fields: Fields, id_: Id | None, labels: Labels, rows: Mask) -> Ids:
        """Labels are only taken from `rows`, so that a footer or a comment names no cell."""
        if id_ is None:
            return np.full(fields.rows, NONE)
        if isinstance(id_.parts, str):
            label = id_.parts if labels is self.ues else fixed_label(id_.parts)
            return np.full(fields.rows, labels.code(label, id_.parts))
        rows = rows & fields.selected(id_.where)
        parse = self._layout.cell_label if labels is self.cells else spelling.label
        named = partial(self._named, parse)
        found, index = fields.distinct(f"c{id_.parts[0]}", id_.parts[0], named, rows)
        for column in id_.parts[1:]:
            more, more_index = fields.distinct(f"c{column}", column, named, rows)
            pairs, index = np.unique(index * np.int64(len(more)) + more_index, return_inverse=True)
            found = [_joined(found[p // len(more)], more[p % len(more)]) for p in pairs.tolist()]
        codes = np.full(len(found), NONE)
        for at in np.flatnonzero(np.bincount(index[rows])).tolist():
            codes[at] = labels.code(*found[at] or (None, ""))
        return np.where(rows, codes[index], NONE)

    def _named(
        self, parse: Callable[[str, str | None], str | None], text: str
    ) -> tuple[str, str] | None:
        """The label, and the spelling to show: the log's own letter case and leading zeros."""
        label: str | None = self._label(parse, text, self._layout.table.mark)
        bare = spelling.bare(text)
        own = label and (bare.lower() == label or bare.isdigit() or bare.startswith("0x"))
        return None if label is None else (label, bare if own else label)


def _joined(first: tuple[str, str] | None, part: tuple[str, str] | None) -> tuple[str, str] | None:
    if first is None or part is None:
        return first
    return first[0] + PART_MARK + part[0], first[1] + PART_MARK + part[1]

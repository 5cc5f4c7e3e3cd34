"""Standard nodes' KPM reports of many UEs, from their octets to `Reports` with no step per UE.

It does with arrays what `Standard` does with one report, and tests hold both to the same result.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from honor.e2 import profile, quick, quick_arrays
from honor.e2.codec import E2Error
from honor.e2.dialect import Block, KpmDialect, Part, Rows
from honor.e2.dialects.standard import SECONDARY, Standard, Terms
from honor.e2.quick_arrays import Items, Layout
from honor.e2.units import levels_db
from honor.reports import (
    NO_CELL,
    QUANTITIES,
    SCALARS,
    Floats,
    Ids,
    Indices,
    Mask,
    ReportKind,
    Reports,
)

LEAST_UES, LEAST_OCTETS = 24, 1000
"""Less is read sooner one by one."""

_LEVEL_FIELDS = [quantity.value for quantity in QUANTITIES]
_LATENCY = SCALARS.index("latency_ms")
_NO_LEVEL = np.iinfo(np.int64).max


@dataclass(frozen=True, slots=True)
class _Table:
    """A row for each UE, in the node's units."""

    keys: Ids
    """Of each level: 4 times one more than its cell, or 0 for the serving, plus its quantity."""
    levels: Floats
    scalars: Floats
    plain: Mask
    """Whether it is one that only `Standard` can read, or refuse."""


def read_together(nodes: Sequence[KpmDialect], parts: Sequence[Part]) -> list[Rows | None]:
    """For each part its UEs, if they have the usual shape and there are enough of them."""
    found: list[Rows | None] = [None] * len(parts)
    messages = [part.unread or b"" for part in parts]
    if sum(map(len, messages)) < LEAST_OCTETS:
        return found
    groups = defaultdict[object, list[tuple[int, Standard]]](list)
    for place, node in compress(enumerate(nodes), messages):
        if isinstance(node, Standard):
            groups[node.terms, node.vehicles].append((place, node))
    for group in groups.values():
        places, senders = zip(*group, strict=True)
        own = [messages[place] for place in places]
        if len(own) >= LEAST_UES or sum(map(quick_arrays.ue_count, own)) >= LEAST_UES:
            cells = np.array([parts[place].cell for place in places], dtype=np.int64)
            for place, rows in zip(places, _rows(senders, cells, own), strict=True):
                found[place] = rows
    return found


def _rows(nodes: Sequence[Standard], cells: Ids, messages: list[bytes]) -> list[Rows | None]:
    items, terms = quick_arrays.read(messages), nodes[0].terms
    is_read, serving = items.is_read, cells[items.message]
    table = _table(items, serving, terms)
    order = np.argsort(table.keys, axis=1, kind="stable")
    order += np.arange(len(order))[:, None] * order.shape[1]
    keys, levels = table.keys.ravel()[order], table.levels.ravel()[order]
    twice = (keys[:, 1:] == keys[:, :-1]) & (keys[:, 1:] != _NO_LEVEL)
    is_read[items.message[table.plain | twice.any(axis=1)]] = False
    taken = is_read[items.message]
    try:
        vehicle = _vehicles(items, taken, nodes[0])
    except E2Error:
        return [None] * len(nodes)

    entries = np.flatnonzero((keys != _NO_LEVEL) & taken[:, None])
    row, keys, levels = entries // keys.shape[1], keys.ravel()[entries], levels.ravel()[entries]
    quantity = keys & 3
    for index in np.flatnonzero(np.bincount(quantity)).tolist():
        field, own = _LEVEL_FIELDS[index], quantity == index
        levels[own] = levels_db(levels[own], terms.units.get(field, "dB"))
        for message in set(items.message[row[own & np.isnan(levels)]].tolist()):
            nodes[message].note_impossible(field)
    if not (valid := ~np.isnan(levels)).all():
        row, keys, levels = row[valid], keys[valid], levels[valid]
    reports = _reports(vehicle, serving, _valid(table.scalars, terms), row, keys, levels)
    block = Block(reports, vehicle.tolist(), items.ue_octets)
    bounds = np.searchsorted(items.message, np.arange(len(nodes) + 1)).tolist()
    return [
        (block, start, stop) if read else None
        for read, start, stop in zip(is_read.tolist(), bounds, bounds[1:], strict=False)
    ]


def _table(items: Items, serving: Ids, terms: Terms) -> _Table:
    def levels_in(layout: Layout) -> int:
        meanings = (terms.meanings.get(column.name) for column in layout.columns or terms.asked)
        return sum(meaning[0] in _LEVEL_FIELDS for meaning in meanings if meaning)

    shape = len(serving), max([1, *map(levels_in, items.layouts)])
    table = _Table(
        np.full(shape, _NO_LEVEL),
        np.empty(shape),
        np.full((len(serving), len(SCALARS)), np.nan),
        np.ones(len(serving), dtype=np.bool_),
    )
    for layout in items.layouts:
        _fill(table, items, layout, serving, terms)
    return table


def _fill(table: _Table, items: Items, layout: Layout, serving: Ids, terms: Terms) -> None:
    columns, rows, labels = layout.columns or terms.asked, layout.rows, layout.labels
    if not 0 < len(columns) <= items.records.shape[1]:
        return
    if labels is None:
        asked = [NO_CELL if column.cell is None else column.cell for column in columns]
        labels = np.broadcast_to(asked, (len(rows), len(columns)))
    records, serving = items.records[rows], serving[rows]
    plain = items.counts[rows] != len(columns)
    scalars = np.full((len(SCALARS), len(rows)), np.nan)
    levels = []
    for place, (name, label, narrowed) in enumerate(columns):
        if narrowed or name not in terms.meanings:
            continue
        field, named_cell = terms.meanings[name]
        if field in _LEVEL_FIELDS:
            levels.append((place, named_cell or 0, _LEVEL_FIELDS.index(field)))
            continue
        values = records[:, place]
        elsewhere = label is not None and labels[:, place] != serving
        if field == SECONDARY:
            plain |= (np.abs(values) > 0) & elsewhere
            continue
        held = scalars[SCALARS.index(field)]
        total = values + np.where(np.isnan(held), 0, held) if field == "tb_total" else values
        np.copyto(held, total, where=~(np.isnan(values) | elsewhere))
    table.plain[rows], table.scalars[rows] = plain, scalars.T
    if levels:
        places, named, quantity = np.array(levels).T
        cell, values = labels[:, places], records[:, places]
        cell = np.where(cell > 0, cell, named)
        keys = np.where((cell == 0) | (cell == serving[:, None]), 0, cell + 1 << 2) | quantity
        table.keys[rows, : len(places)] = np.where(np.isnan(values), _NO_LEVEL, keys)
        table.levels[rows, : len(places)] = values


def _vehicles(items: Items, taken: Mask, node: Standard) -> Ids:
    vehicle, rows = items.amf_ue_ngap_id.copy(), np.flatnonzero(taken)
    _, firsts, issuer = np.unique(items.guami[rows], return_index=True, return_inverse=True)
    offsets = np.empty(len(firsts), dtype=np.int64)
    for place in np.argsort(firsts).tolist():  # An AMF is numbered when it is first seen.
        row = rows[firsts[place]]
        number = node.vehicles.number_of(quick.ue_id(items.ue_octets[row])) or 0
        offsets[place] = number - vehicle[row]
    vehicle[rows] += offsets[issuer]
    return vehicle


def _valid(scalars: Floats, terms: Terms) -> Floats:
    latency_ms = scalars[:, _LATENCY] / terms.latency_units_per_ms
    valid = np.where((scalars >= 0) & (scalars <= profile.MAX_COUNT), np.rint(scalars), np.nan)
    possible = (latency_ms >= 0) & (latency_ms <= profile.MAX_LATENCY_MS)
    valid[:, _LATENCY] = np.where(possible, latency_ms, np.nan)
    return valid


def _reports(
    vehicle: Ids, serving: Ids, scalars: Floats, row: Indices, keys: Ids, levels: Floats
) -> Reports:
    """The levels come in the order of `Reports`, so they need no sorting as in `from_arrays`."""
    cell, count = (keys >> 2) - 1, len(vehicle)
    neighbour = cell >= 0
    opens = neighbour.copy()
    opens[1:] &= (row[1:] != row[:-1]) | (cell[1:] != cell[:-1])
    counts = np.bincount(row[opens], minlength=count)
    shape = count, 1 + counts.max(initial=0)
    at = row * shape[1] + (opens.cumsum() - (counts.cumsum() - counts)[row]) * neighbour
    cells, cell_age_s = np.full(shape, NO_CELL), np.full(shape, np.nan)
    values = np.full((*shape, len(QUANTITIES)), np.nan)
    cells.ravel()[at], cell_age_s.ravel()[at] = cell, 0.0
    cells[:, 0] = serving
    values.ravel()[at * len(QUANTITIES) + (keys & 3)] = levels
    kind = np.full(count, ReportKind.COMPLETE, dtype=np.int8)
    age_s = np.zeros(count)
    return Reports(vehicle, serving[:, None], kind, age_s, scalars, cells, values, cell_age_s)

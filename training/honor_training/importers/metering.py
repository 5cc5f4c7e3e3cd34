"""Gives imported slots to the Meter, which would take most of an import's time if it saw them all.

While the same UEs stay on the same cells in slot after slot, only their packets change a figure.
So the Meter is shown each change and the two slots before it. A property test holds the result
equal to that of showing it every slot.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from honor.cells import Cell
from honor.events import Event
from honor.metrics import Meter
from honor.reports import Indices, Mask
from honor.snapshot import Snapshot
from honor.ues import ABSENCE_S
from honor_training.importers.joining import Joined


def meter_slots(
    meter: Meter,
    joined: Joined,
    cells: tuple[Cell, ...],
    events: Mapping[int, tuple[Event, ...]],
    slot_s: float,
) -> None:
    reports, sizes = joined.reports, joined.sizes
    changed = np.append(_changed(joined, sizes), [True, True])
    changed[: len(sizes) : max(1, int(ABSENCE_S / 2 / slot_s))] = True  # Or the UEs would time out.
    shown = changed[:-2] | changed[1:-1] | changed[2:]
    meter.add_packets(reports.take(np.repeat(~shown, sizes)))
    stops, slots, last = sizes.cumsum().tolist(), joined.slots.tolist(), -1
    for at in np.flatnonzero(shown).tolist():
        some = reports.take(slice(stops[at - 1] if at else 0, stops[at]))
        if at > last + 1:  # Levels that drifted over skipped slots must not look like another UE's.
            some = replace(some, values=np.full_like(some.values, np.nan))
        meter.add(Snapshot(slots[at], cells, some, events=events.get(slots[at], ())))
        last = at


def _changed(joined: Joined, sizes: Indices) -> Mask:
    """The slots that are more than a repeat of the one just before."""
    reports, slot_of = joined.reports, np.repeat(np.arange(len(sizes)), sizes)
    changed = np.append(True, (np.diff(joined.slots) != 1) | (np.diff(sizes) != 0))
    before = np.arange(len(reports)) - sizes[slot_of]
    other = (reports.vehicle != reports.vehicle[before]) | joined.reused
    other |= reports.serving[:, 0] != reports.serving[before, 0]
    other |= (reports.age_s > 0) | ~np.isnan(reports.scalar("throughput_mbps"))
    changed[slot_of[other]] = True
    return changed

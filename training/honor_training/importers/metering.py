"""Gives imported slots to the Meter, which would take most of an import's time if it saw them all.

While the same UEs report in slot after slot, a report that repeats its UE's cell changes no figure
but those of packets. So the Meter is shown each change, and the two reports before it. A property
test holds the result equal to that of showing it everything.
"""

from collections.abc import Mapping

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
    index = np.arange(len(sizes))
    slot_of = np.repeat(index, sizes)
    before = np.arange(len(reports)) - sizes[slot_of]  # In a steady slot, the UE's last report
    steady = _steady(joined, slot_of, before)
    # A long steady time is broken up, or its UEs would time out. The batch's end is a change too.
    since_change = index - np.maximum.accumulate(np.where(steady, 0, index))
    changed = np.append(since_change % max(1, int(ABSENCE_S / 2 / slot_s)) == 0, [True, True])
    whole = changed[:-2] | changed[1:-1] | changed[2:]
    shown, follows = whole[slot_of], steady[slot_of]
    rows = np.flatnonzero(follows & (reports.serving[:, 0] != reports.serving[before, 0]))
    for _ in range(3):
        shown[rows] = True
        rows = before[rows[follows[rows]]]
    meter.add_packets(reports.take(~shown))
    kept = reports.take(shown)
    # Levels that drifted over skipped reports must not look like another UE's.
    kept.values[(follows & ~shown[before])[shown]] = np.nan
    bounds, slots = slot_of[shown].searchsorted(np.arange(len(sizes) + 1)), joined.slots.tolist()
    for at in np.flatnonzero(whole | (np.diff(bounds) > 0)).tolist():
        some, said = kept.take(slice(bounds[at], bounds[at + 1])), events.get(slots[at], ())
        meter.add(Snapshot(slots[at], cells, some, events=said, lists_all=bool(whole[at])))


def _steady(joined: Joined, slot_of: Indices, before: Indices) -> Mask:
    """The slots with one report of each UE of the slot just before, and nothing else."""
    reports = joined.reports
    steady = np.append(False, (np.diff(joined.slots) == 1) & (np.diff(joined.sizes) == 0))
    other = (reports.vehicle != reports.vehicle[before]) | joined.reused
    other |= (reports.age_s > 0) | ~np.isnan(reports.scalar("throughput_mbps"))
    steady[slot_of[other]] = False
    return steady

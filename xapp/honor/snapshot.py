"""The reports and events of one moment.

A source's Snapshot holds those that have just arrived. The Controller merges them into the one that
it shows to the policy, which has one row for each UE, with its latest measurements and their age.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

import numpy as np

from honor.cells import Cell
from honor.events import Event
from honor.reports import COUNTERS as COUNTERS
from honor.reports import (
    NOISE_DBM,
    NOT_HEARD,
    QUANTITIES,
    SCALARS,
    Floats,
    Quantity,
    Report,
    Reports,
    by_cell,
)
from honor.reports import Vehicle as Vehicle

SINR_FLOOR_DB = -23.0  # TS 38.133 Table 10.1.16.1-1: the lowest SS-SINR that a UE reports
USABLE_DB = -6.0  # TR 36.839 Table 5.2.1.3.1: Qin, above which a link is in sync
MAX_REPORTED_CELLS = 10
MEASUREMENTS = ("sinr_db", "latency_ms", *COUNTERS)
_WHOLE = 1.5 * 2**52  # A float of this size has no fraction, so adding it rounds.
Span = TypeVar("Span", float, Floats)


@dataclass(frozen=True, slots=True)
class VehicleReport:
    """A report as a policy reads it, with one level for each cell. `Report` explains the rest."""

    vehicle: Vehicle
    serving: tuple[Cell, ...]
    sinr_db: Mapping[Cell, float]
    """The level to steer by, from `quantity`. A cell not measured or not heard is left out."""
    latency_ms: float | None = None
    tb_initial: int | None = None
    tb_total: int | None = None
    tb_qpsk: int | None = None
    tb_16qam: int | None = None
    tb_64qam: int | None = None
    packets_sent: int | None = None
    packets_delivered: int | None = None
    throughput_mbps: float | None = None
    rate_share: float | None = None
    age_s: float = 0.0
    quantity: Quantity = field(default=Quantity.SNR, compare=False)

    def report(self) -> Report:
        offset_db = NOISE_DBM if self.quantity is Quantity.RSRP else 0.0
        given = {name: getattr(self, name) for name in SCALARS}
        given[self.quantity] = {cell: db + offset_db for cell, db in self.sinr_db.items()}
        return Report(self.vehicle, self.serving, age_s=self.age_s, **given)


@dataclass(frozen=True, slots=True)
class Limits:
    """What the Controller rules out now. No report carries it and no trace keeps it."""

    pinned: frozenset[Vehicle] = frozenset()
    """Vehicles that must stay where they are."""
    closed: frozenset[Cell] = frozenset()
    """Cells that take no new vehicle."""
    draining: frozenset[Cell] = frozenset()
    """Closed cells whose vehicles leave as soon as they hear a usable cell with room."""
    promised: Mapping[Cell, int] = field(default_factory=dict)
    """Seats that are spoken for: by handovers under way, and by UEs that are not shown."""
    barred: frozenset[tuple[Vehicle, Cell]] = frozenset()
    """Targets that these vehicles may not be sent to."""
    unwanted: frozenset[tuple[Vehicle, Cell]] = frozenset()
    """Links that a preference rules out. One in use is left as if its cell were draining. The
    others are also in `barred`."""
    usable_db: float = USABLE_DB
    """The least level of a target."""
    unseen: Mapping[Cell, int] = field(default_factory=dict)
    """Those of the `promised` seats that UEs hold now, but that no report here shows."""


@dataclass(frozen=True, init=False)
class Snapshot:
    """Its time is `slot` periods and `offset_s`, which `time_s` adds up."""

    slot: int
    """Slots may be skipped."""
    cells: tuple[Cell, ...]
    """The cells that are known to be up, ascending. Any other is neither source nor target."""
    reports: Reports
    """Ascending by id. A source may give several of one UE, and then the oldest first."""
    limits: Limits
    events: tuple[Event, ...]
    """The oldest first."""
    offset_s: float
    """0 at the end of a period. More, but less than a period, where an event could not wait."""
    lists_all: bool
    """Whether `cells` have named every UE that they serve, as KPM does and RRC copies do not."""
    identities: Sequence[int] | None = field(compare=False)
    """From the Controller: per row, a number that no other UE ever gets, even with the same id."""
    periods_s: Floats | None = field(compare=False)
    """From the Controller: per row, the time between the UE's periodic reports, or infinity."""

    def __init__(
        self,
        slot: int,
        cells: tuple[Cell, ...],
        reports: Reports | Iterable[Report | VehicleReport],
        limits: Limits = Limits(),
        events: tuple[Event, ...] = (),
        offset_s: float = 0.0,
        lists_all: bool = True,
        identities: Sequence[int] | None = None,
        periods_s: Floats | None = None,
    ) -> None:
        if not isinstance(reports, Reports):
            reports = Reports.of(r if isinstance(r, Report) else r.report() for r in reports)
        vars(self).update(
            slot=slot,
            cells=cells,
            reports=reports,
            limits=limits,
            events=events,
            offset_s=offset_s,
            lists_all=lists_all,
            identities=identities,
            periods_s=periods_s,
        )

    def time_s(self, slot_s: float) -> float:
        return self.slot * slot_s + self.offset_s

    @cached_property
    def vehicles(self) -> tuple[VehicleReport, ...]:
        """`reports` for people. A vehicle that waits on the LTE anchor is in no RSU's report."""
        reports = self.reports
        heard_db = np.where(reports.level_db == NOT_HEARD, np.nan, reports.level_db)
        return tuple(
            VehicleReport(vehicle, serving, levels, *scalars, age_s, QUANTITIES[quantity])  # type: ignore[call-arg]
            for vehicle, serving, levels, scalars, age_s, quantity in zip(
                reports.vehicle.tolist(),
                reports.serving_cells,
                by_cell(reports.cells, heard_db),
                reports.scalar_rows(),
                reports.age_s.tolist(),
                reports.level_quantity.tolist(),
                strict=True,
            )
        )


def wire_sinr_db(sinr_db: float) -> float:
    """Round to 1/16 dB, which a KPM REAL carries exactly and in few octets."""
    return round(sinr_db * 16) / 16


def wire_latency_ms(latency_ms: float) -> float:
    """Round to 1/1024 ms, which survives the trip through KPM's unit of 0.1 ms bit for bit."""
    return round(latency_ms * 1024) / 1024


def seconds(span_s: Span) -> Span:
    """A difference of two times, rounded to 0.1 ms so that it is the same from any epoch."""
    # Unlike `round`, this gives a float and an array the same result, and it is quicker.
    return (span_s * 1e4 + _WHOLE - _WHOLE) / 1e4

"""Snapshots and positions to and from the simulator service's messages, without loss."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict

import numpy as np

from honor.events import Event, EventKind
from honor.ran import Position
from honor.reports import QUANTITIES, SCALARS, Measurements, Reports
from honor.snapshot import Snapshot
from honor_sim.rpc import simulator_pb2 as pb
from honor_sim.rrc.nodes import CellInfo, RrcNodes
from honor_sim.rrc.settings import ReportSettings

SERVICE = "honor.sim.v2.Simulator"
TWIN_SERVICE = "honor.sim.v2.Twin"
"""The same calls on a second run of the same seed, for a baseline to steer."""


def snapshot_message(snapshot: Snapshot) -> pb.Snapshot:
    return pb.Snapshot(
        slot=snapshot.slot,
        cells=snapshot.cells,
        reports=_reports_message(snapshot.reports),
        events=[pb.Event(**asdict(event)) for event in snapshot.events],
        offset_s=snapshot.offset_s,
        lists_all=snapshot.lists_all,
    )


def snapshot_of(message: pb.Snapshot) -> Snapshot:
    return Snapshot(
        message.slot,
        tuple(message.cells),
        _reports_of(message.reports),
        events=tuple(map(_event_of, message.events)),
        offset_s=message.offset_s,
        lists_all=message.lists_all,
    )


def _reports_message(reports: Reports) -> pb.Reports:
    measured = reports.measurements()
    return pb.Reports(
        vehicle=reports.vehicle.tolist(),
        serving=reports.serving.ravel().tolist(),
        kind=reports.kind.tolist(),
        age_s=reports.age_s.tolist(),
        scalars=reports.scalars.ravel().tolist(),
        row=measured.row.tolist(),
        cell=measured.cell.tolist(),
        values=measured.values.ravel().tolist(),
        cell_age_s=measured.age_s.tolist(),
    )


def _reports_of(message: pb.Reports) -> Reports:
    if not message.vehicle:
        return Reports.of(())
    return Reports.from_arrays(
        np.array(message.vehicle, np.int64),
        np.array(message.serving, np.int64).reshape(len(message.vehicle), -1),
        np.array(message.kind, np.int8),
        np.array(message.age_s, float),
        np.array(message.scalars, float).reshape(-1, len(SCALARS)),
        Measurements(
            np.array(message.row, np.intp),
            np.array(message.cell, np.int64),
            np.array(message.values, float).reshape(-1, len(QUANTITIES)),
            np.array(message.cell_age_s, float),
        ),
    )


def _event_of(message: pb.Event) -> Event:
    return Event(
        EventKind(message.kind),
        message.vehicle,
        tuple(message.source),
        tuple(message.target),
        message.age_s,
        message.by_ran,
        message.interruption_s,
    )


def nodes_message(nodes: RrcNodes) -> pb.RrcNodes:
    reports = nodes.reports.model_dump(mode="json", exclude={"events": {"filter_k"}})
    return pb.RrcNodes(
        cells=[pb.CellInfo(**asdict(info)) for info in nodes.cells],
        reports=pb.ReportSettings(**reports),
    )


def nodes_of(message: pb.RrcNodes) -> RrcNodes:
    cells = tuple(
        CellInfo(
            info.cell,
            info.pci,
            info.site,
            (info.position_m[0], info.position_m[1]) if info.position_m else None,
            info.azimuth_deg if info.HasField("azimuth_deg") else None,
        )
        for info in message.cells
    )
    given = message.reports
    settings = {name: getattr(given, name) for name in ReportSettings.model_fields}
    event = {
        field.name: getattr(given.events, field.name) for field in given.events.DESCRIPTOR.fields
    }
    settings["events"] = event if given.HasField("events") else None
    settings["quantities"] = list(given.quantities)
    return RrcNodes(cells, ReportSettings.model_validate(settings))


def position_messages(positions: Mapping[int, Position]) -> list[pb.Position]:
    return [pb.Position(id=key, x_m=x_m, y_m=y_m) for key, (x_m, y_m) in positions.items()]


def positions_of(messages: Iterable[pb.Position]) -> dict[int, Position]:
    return {message.id: (message.x_m, message.y_m) for message in messages}

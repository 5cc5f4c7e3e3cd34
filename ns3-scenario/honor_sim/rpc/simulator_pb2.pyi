# mypy: allow-any-generics
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class A3Event(_message.Message):
    __slots__ = ["hysteresis_db", "offset_db", "ttt_ms"]
    HYSTERESIS_DB_FIELD_NUMBER: _ClassVar[int]
    OFFSET_DB_FIELD_NUMBER: _ClassVar[int]
    TTT_MS_FIELD_NUMBER: _ClassVar[int]
    hysteresis_db: float
    offset_db: float
    ttt_ms: float
    def __init__(self, offset_db: _Optional[float] = ..., hysteresis_db: _Optional[float] = ..., ttt_ms: _Optional[float] = ...) -> None: ...

class CellInfo(_message.Message):
    __slots__ = ["azimuth_deg", "cell", "pci", "position_m", "site"]
    AZIMUTH_DEG_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    PCI_FIELD_NUMBER: _ClassVar[int]
    POSITION_M_FIELD_NUMBER: _ClassVar[int]
    SITE_FIELD_NUMBER: _ClassVar[int]
    azimuth_deg: float
    cell: int
    pci: int
    position_m: _containers.RepeatedScalarFieldContainer[float]
    site: int
    def __init__(self, cell: _Optional[int] = ..., pci: _Optional[int] = ..., site: _Optional[int] = ..., position_m: _Optional[_Iterable[float]] = ..., azimuth_deg: _Optional[float] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ["age_s", "by_ran", "interruption_s", "kind", "source", "target", "vehicle"]
    AGE_S_FIELD_NUMBER: _ClassVar[int]
    BY_RAN_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTION_S_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    VEHICLE_FIELD_NUMBER: _ClassVar[int]
    age_s: float
    by_ran: bool
    interruption_s: float
    kind: str
    source: _containers.RepeatedScalarFieldContainer[int]
    target: _containers.RepeatedScalarFieldContainer[int]
    vehicle: int
    def __init__(self, kind: _Optional[str] = ..., vehicle: _Optional[int] = ..., source: _Optional[_Iterable[int]] = ..., target: _Optional[_Iterable[int]] = ..., age_s: _Optional[float] = ..., by_ran: bool = ..., interruption_s: _Optional[float] = ...) -> None: ...

class Handle(_message.Message):
    __slots__ = ["id"]
    ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    def __init__(self, id: _Optional[int] = ...) -> None: ...

class OpenRequest(_message.Message):
    __slots__ = ["a3", "run"]
    A3_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    a3: str
    run: int
    def __init__(self, run: _Optional[int] = ..., a3: _Optional[str] = ...) -> None: ...

class Position(_message.Message):
    __slots__ = ["id", "x_m", "y_m"]
    ID_FIELD_NUMBER: _ClassVar[int]
    X_M_FIELD_NUMBER: _ClassVar[int]
    Y_M_FIELD_NUMBER: _ClassVar[int]
    id: int
    x_m: float
    y_m: float
    def __init__(self, id: _Optional[int] = ..., x_m: _Optional[float] = ..., y_m: _Optional[float] = ...) -> None: ...

class ReportSettings(_message.Message):
    __slots__ = ["delay_ms", "events", "filter_k", "neighbours", "period_ms", "quality_filter_k", "quantities", "stack"]
    DELAY_MS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FILTER_K_FIELD_NUMBER: _ClassVar[int]
    NEIGHBOURS_FIELD_NUMBER: _ClassVar[int]
    PERIOD_MS_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FILTER_K_FIELD_NUMBER: _ClassVar[int]
    QUANTITIES_FIELD_NUMBER: _ClassVar[int]
    STACK_FIELD_NUMBER: _ClassVar[int]
    delay_ms: int
    events: A3Event
    filter_k: float
    neighbours: int
    period_ms: int
    quality_filter_k: float
    quantities: _containers.RepeatedScalarFieldContainer[str]
    stack: str
    def __init__(self, stack: _Optional[str] = ..., period_ms: _Optional[int] = ..., neighbours: _Optional[int] = ..., quantities: _Optional[_Iterable[str]] = ..., events: _Optional[_Union[A3Event, _Mapping]] = ..., delay_ms: _Optional[int] = ..., filter_k: _Optional[float] = ..., quality_filter_k: _Optional[float] = ...) -> None: ...

class Reports(_message.Message):
    __slots__ = ["age_s", "cell", "cell_age_s", "kind", "row", "scalars", "serving", "values", "vehicle"]
    AGE_S_FIELD_NUMBER: _ClassVar[int]
    CELL_AGE_S_FIELD_NUMBER: _ClassVar[int]
    CELL_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    ROW_FIELD_NUMBER: _ClassVar[int]
    SCALARS_FIELD_NUMBER: _ClassVar[int]
    SERVING_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    VEHICLE_FIELD_NUMBER: _ClassVar[int]
    age_s: _containers.RepeatedScalarFieldContainer[float]
    cell: _containers.RepeatedScalarFieldContainer[int]
    cell_age_s: _containers.RepeatedScalarFieldContainer[float]
    kind: _containers.RepeatedScalarFieldContainer[int]
    row: _containers.RepeatedScalarFieldContainer[int]
    scalars: _containers.RepeatedScalarFieldContainer[float]
    serving: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    vehicle: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, vehicle: _Optional[_Iterable[int]] = ..., serving: _Optional[_Iterable[int]] = ..., kind: _Optional[_Iterable[int]] = ..., age_s: _Optional[_Iterable[float]] = ..., scalars: _Optional[_Iterable[float]] = ..., row: _Optional[_Iterable[int]] = ..., cell: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ..., cell_age_s: _Optional[_Iterable[float]] = ...) -> None: ...

class RrcNodes(_message.Message):
    __slots__ = ["cells", "reports"]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    cells: _containers.RepeatedCompositeFieldContainer[CellInfo]
    reports: ReportSettings
    def __init__(self, cells: _Optional[_Iterable[_Union[CellInfo, _Mapping]]] = ..., reports: _Optional[_Union[ReportSettings, _Mapping]] = ...) -> None: ...

class Run(_message.Message):
    __slots__ = ["capacity", "cell_positions", "cells", "cluster_size", "density", "handle", "rrc_nodes", "seed", "slot_count", "slot_s", "utility", "vaps"]
    CAPACITY_FIELD_NUMBER: _ClassVar[int]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    CELL_POSITIONS_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_SIZE_FIELD_NUMBER: _ClassVar[int]
    DENSITY_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    RRC_NODES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SLOT_COUNT_FIELD_NUMBER: _ClassVar[int]
    SLOT_S_FIELD_NUMBER: _ClassVar[int]
    UTILITY_FIELD_NUMBER: _ClassVar[int]
    VAPS_FIELD_NUMBER: _ClassVar[int]
    capacity: int
    cell_positions: _containers.RepeatedCompositeFieldContainer[Position]
    cells: _containers.RepeatedScalarFieldContainer[int]
    cluster_size: int
    density: float
    handle: Handle
    rrc_nodes: RrcNodes
    seed: int
    slot_count: int
    slot_s: float
    utility: Utility
    vaps: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, handle: _Optional[_Union[Handle, _Mapping]] = ..., seed: _Optional[int] = ..., density: _Optional[float] = ..., slot_count: _Optional[int] = ..., cells: _Optional[_Iterable[int]] = ..., capacity: _Optional[int] = ..., slot_s: _Optional[float] = ..., cell_positions: _Optional[_Iterable[_Union[Position, _Mapping]]] = ..., cluster_size: _Optional[int] = ..., vaps: _Optional[_Iterable[int]] = ..., utility: _Optional[_Union[Utility, _Mapping]] = ..., rrc_nodes: _Optional[_Union[RrcNodes, _Mapping]] = ...) -> None: ...

class Serving(_message.Message):
    __slots__ = ["cells", "vehicle"]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    VEHICLE_FIELD_NUMBER: _ClassVar[int]
    cells: _containers.RepeatedScalarFieldContainer[int]
    vehicle: int
    def __init__(self, vehicle: _Optional[int] = ..., cells: _Optional[_Iterable[int]] = ...) -> None: ...

class Snapshot(_message.Message):
    __slots__ = ["cells", "events", "lists_all", "offset_s", "reports", "slot"]
    CELLS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    LISTS_ALL_FIELD_NUMBER: _ClassVar[int]
    OFFSET_S_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    SLOT_FIELD_NUMBER: _ClassVar[int]
    cells: _containers.RepeatedScalarFieldContainer[int]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    lists_all: bool
    offset_s: float
    reports: Reports
    slot: int
    def __init__(self, slot: _Optional[int] = ..., cells: _Optional[_Iterable[int]] = ..., reports: _Optional[_Union[Reports, _Mapping]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., offset_s: _Optional[float] = ..., lists_all: bool = ...) -> None: ...

class StepReply(_message.Message):
    __slots__ = ["anchor_wait_s", "cell_positions", "snapshot", "vehicle_positions"]
    ANCHOR_WAIT_S_FIELD_NUMBER: _ClassVar[int]
    CELL_POSITIONS_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    VEHICLE_POSITIONS_FIELD_NUMBER: _ClassVar[int]
    anchor_wait_s: float
    cell_positions: _containers.RepeatedCompositeFieldContainer[Position]
    snapshot: Snapshot
    vehicle_positions: _containers.RepeatedCompositeFieldContainer[Position]
    def __init__(self, snapshot: _Optional[_Union[Snapshot, _Mapping]] = ..., anchor_wait_s: _Optional[float] = ..., vehicle_positions: _Optional[_Iterable[_Union[Position, _Mapping]]] = ..., cell_positions: _Optional[_Iterable[_Union[Position, _Mapping]]] = ...) -> None: ...

class StepRequest(_message.Message):
    __slots__ = ["association", "handle"]
    ASSOCIATION_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    association: _containers.RepeatedCompositeFieldContainer[Serving]
    handle: Handle
    def __init__(self, handle: _Optional[_Union[Handle, _Mapping]] = ..., association: _Optional[_Iterable[_Union[Serving, _Mapping]]] = ...) -> None: ...

class Utility(_message.Message):
    __slots__ = ["min_rate_bps_hz", "weight"]
    MIN_RATE_BPS_HZ_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    min_rate_bps_hz: float
    weight: float
    def __init__(self, weight: _Optional[float] = ..., min_rate_bps_hz: _Optional[float] = ...) -> None: ...

"""The layout of a trace: one row per Snapshot, and a header in the schema's metadata."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pyarrow as pa
from pydantic import TypeAdapter

from honor.cells import Cell, Road, format_cell
from honor.errors import InputError
from honor.policies.huc.road import HucRoad, with_huc
from honor.reports import COUNTERS, QUANTITIES, SCALARS, Vehicle
from honor.traces import format_1

FORMAT_VERSION = 2
SUFFIX = ".parquet"
JOURNAL_SUFFIX = ".journal"
"""The segment that a recorder is still writing: the same rows as Arrow IPC messages."""

_HEADER_KEY = b"honor.trace"
_CELLS, _NUMBERS = pa.list_(pa.int64()), pa.list_(pa.float64())
REPORT = pa.struct(
    [
        ("vehicle", pa.int64()),
        ("serving", _CELLS),
        ("kind", pa.int8()),
        ("age_s", pa.float64()),
        ("heard", _CELLS),
        *((quantity.value, _NUMBERS) for quantity in QUANTITIES),
        *((name, pa.int64() if name in COUNTERS else pa.float64()) for name in SCALARS),
    ]
)
_MOVE = [("vehicle", pa.int64()), ("source", _CELLS), ("target", _CELLS)]
EVENT = pa.struct(
    [
        ("kind", pa.string()),
        *_MOVE,
        ("age_s", pa.float64()),
        ("by_ran", pa.bool_()),
        ("interruption_s", pa.float64()),
    ]
)
DECISION = pa.struct(
    [
        *_MOVE,
        ("sent", pa.bool_()),
        ("reason", pa.string()),
        ("fallback", pa.bool_()),
        ("policy", pa.string()),
        ("model_sha256", pa.string()),
        ("level_db", pa.map_(pa.int64(), pa.float64())),
        ("scores", pa.map_(pa.int64(), pa.float64())),
    ]
)
OUTCOME = pa.struct(
    [("slot", pa.int64()), *_MOVE, ("offset_s", pa.float64()), ("outcome", pa.string())]
)
SCHEMA = pa.schema(
    [
        ("slot", pa.int64()),
        ("offset_s", pa.float64()),
        ("cells", _CELLS),
        ("lists_all", pa.bool_()),
        ("vehicles", pa.list_(REPORT)),
        ("events", pa.list_(EVENT)),
        ("decisions", pa.list_(DECISION)),
        ("outcomes", pa.list_(OUTCOME)),
    ]
)
_SCHEMAS = {1: format_1.SCHEMA, FORMAT_VERSION: SCHEMA}


@dataclass(frozen=True, slots=True)
class Names:
    """What imported logs call their cells and UEs. Every output that names one uses these."""

    cells: dict[Cell, str] = field(default_factory=dict)
    vehicles: dict[Vehicle, str] = field(default_factory=dict)
    """Only those whose name is not simply their id."""

    def cell(self, cell: Cell) -> str:
        return self.cells.get(cell) or format_cell(cell)

    def vehicle(self, vehicle: Vehicle) -> str:
        return self.vehicles.get(vehicle) or str(vehicle)


@dataclass(frozen=True, slots=True)
class ImportedLog:
    """Enough of one file's rows to know them again when the file has grown."""

    first_row_sha256: str
    size_bytes: int
    sha256: str


@dataclass(frozen=True, slots=True)
class Provenance:
    source: str
    """What wrote the trace: `collect`, `xapp` or `import`."""
    policy: str | None = None
    """The policy that steered, where it is known."""
    scenario: str | None = None
    density: float | None = None
    seed: int | None = None
    notes: tuple[str, ...] = ()
    names: Names = field(default_factory=Names, hash=False)
    logs: tuple[ImportedLog, ...] = ()
    filter_k: tuple[float, float] | None = None
    """The UEs' filter coefficients for RSRP, and for RSRQ and SINR, where they are known."""


@dataclass(frozen=True, slots=True)
class Header:
    road: Road
    provenance: Provenance
    recording: str | None = None
    """Shared by the segments of one recording."""
    segment: int = 0
    format: int = FORMAT_VERSION


_HEADER, _ROAD = TypeAdapter(Header), TypeAdapter(HucRoad)


def schema_with(header: Header) -> pa.Schema:
    return SCHEMA.with_metadata({_HEADER_KEY: json.dumps(asdict(header))})


def header_of(schema: pa.Schema, path: Path) -> Header:
    text = (schema.metadata or {}).get(_HEADER_KEY)
    if text is None:
        raise InputError(
            f"{path} is not a HONOR trace: it has no trace header. "
            "`honor import` turns other logs into traces"
        )
    try:
        fields = json.loads(text)
        version = fields["format"]
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} is a trace of format {version}, and this HONOR reads formats up to "
                f"{FORMAT_VERSION}: upgrade HONOR"
            )
        columns, road = _SCHEMAS[version], _ROAD.validate_python(fields["road"])
        header = _HEADER.validate_python(fields | {"road": with_huc(road, road.vaps, road.utility)})
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} has a damaged trace header") from error
    if not (road.slot_s > 0 and road.capacity > 0 and all(0 <= c < 2**63 for c in road.cells)):
        raise InputError(f"{path} has a damaged trace header: no such road can exist")
    if not schema.equals(columns):
        raise InputError(f"{path} does not have the columns of trace format {version}")
    return header


def in_current_format(batch: pa.RecordBatch) -> pa.RecordBatch:
    return format_1.upgraded(batch, SCHEMA) if batch.schema.equals(format_1.SCHEMA) else batch


def follows(earlier: tuple[int, float], later: tuple[int, float]) -> bool:
    """Of two rows' slot and offset. A slot ends once, and event reports may come together."""
    return later > earlier or (later == earlier and later[1] > 0)

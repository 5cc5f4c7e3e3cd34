"""Traces: reports, events and decisions, as versioned Parquet."""

from honor.traces.arrays import Arrays
from honor.traces.format import FORMAT_VERSION, ImportedLog, Names, Provenance
from honor.traces.reader import Trace, find_traces, open_trace
from honor.traces.recorder import DEFAULT_LIMIT_BYTES, Recorder
from honor.traces.rows import Row
from honor.traces.writer import TraceWriter, write_trace

__all__ = [
    "DEFAULT_LIMIT_BYTES",
    "FORMAT_VERSION",
    "Arrays",
    "ImportedLog",
    "Names",
    "Provenance",
    "Recorder",
    "Row",
    "Trace",
    "TraceWriter",
    "find_traces",
    "open_trace",
    "write_trace",
]

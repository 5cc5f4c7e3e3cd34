"""Traces of format 1: one complete report of SINRs for each UE and slot, and nothing else."""

import pyarrow as pa

from honor.reports import COUNTERS, ReportKind

_REPORT = pa.struct(
    [
        ("vehicle", pa.int64()),
        ("serving", pa.list_(pa.int64())),
        ("heard", pa.list_(pa.int64())),
        ("sinr_db", pa.list_(pa.float64())),
        ("latency_ms", pa.float64()),
        *((name, pa.int64()) for name in COUNTERS),
    ]
)
SCHEMA = pa.schema(
    [("slot", pa.int64()), ("cells", pa.list_(pa.int64())), ("vehicles", pa.list_(_REPORT))]
)
_IMPLIED: dict[str, object] = {
    "kind": ReportKind.COMPLETE.value,
    "age_s": 0.0,
    "offset_s": 0.0,
    "lists_all": True,
    "events": [],
    "decisions": [],
    "outcomes": [],
}


def upgraded(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """The same rows with the columns of `schema`."""

    def filled(fields: list[pa.Field], given: dict[str, pa.Array], rows: int) -> list[pa.Array]:
        return [
            given[f.name]
            if f.name in given
            else pa.repeat(pa.scalar(_IMPLIED.get(f.name), f.type), rows)
            for f in fields
        ]

    lists, fields = batch["vehicles"], list(schema.field("vehicles").type.value_type)
    old = dict(zip((field.name for field in _REPORT), lists.values.flatten(), strict=True))
    reports = pa.StructArray.from_arrays(filled(fields, old, len(lists.values)), fields=fields)
    vehicles = pa.ListArray.from_arrays(lists.offsets, reports, mask=lists.is_null())
    given = {"slot": batch["slot"], "cells": batch["cells"], "vehicles": vehicles}
    return pa.record_batch(filled(list(schema), given, len(batch)), schema=schema)

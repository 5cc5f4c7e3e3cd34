"""What no sound trace holds, though its columns' types allow it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from honor.reports import QUANTITIES, SCALARS, ReportKind


def fault_in(batch: pa.RecordBatch, last: pa.RecordBatch | None = None) -> str | None:
    """`last` is the row before the batch."""
    flat = batch["vehicles"].flatten()
    cells = [batch["cells"], flat.field("serving"), flat.field("heard")]
    quantities = [flat.field(quantity.value) for quantity in QUANTITIES]
    required = [*batch.columns, *map(flat.field, ("vehicle", "kind", "age_s")), *cells]
    if any(array.null_count for array in required + [x.flatten() for x in cells + quantities]):
        return "a slot, vehicle, cell or measurement is null"
    slot, offset_s = (
        np.concatenate([rows[name] for rows in (last, batch) if rows is not None])
        for name in ("slot", "offset_s")
    )
    later = (np.diff(slot) > 0) | (np.diff(slot) == 0) & (np.diff(offset_s) >= 0) & (
        offset_s[1:] > 0
    )
    if not later.all():
        return "its slots do not ascend"
    times_s = np.append(offset_s, flat.field("age_s"))
    if not (np.isfinite(times_s) & (times_s >= 0)).all():
        return "an offset or an age is no length of time"
    if not np.isin(flat.field("kind"), list(ReportKind)).all():
        return "a report is of no known kind"
    if any((np.asarray(lists.flatten()) < 0).any() for lists in cells):
        return "a cell is negative"
    for lists in quantities:
        if pc.any(pc.not_equal(lists.value_lengths(), flat.field("heard").value_lengths())).as_py():
            return "a vehicle's heard cells and measurements differ in number"
        if (np.asarray(lists.flatten()) == np.inf).any():
            return "a measurement is infinite"
    if any(pc.any(pc.is_inf(flat.field(name))).as_py() for name in SCALARS):
        return "a latency or a rate is infinite"
    return None

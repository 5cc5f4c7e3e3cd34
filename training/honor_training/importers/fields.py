"""One batch of a table's rows, column by column, as numbers and labels."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from honor.errors import InputError
from honor.reports import Floats, Indices, Mask
from honor_training.importers import spelling
from honor_training.importers.database import Database, quoted
from honor_training.importers.layout import Layout, Where
from honor_training.importers.tables import MAX_LINE_CHARS

T = TypeVar("T")

BATCH_ROWS = 16_384
_SPARE_COLUMNS = 4  # Past the header's, where a row must have no value


class Numbers(NamedTuple):
    values: Floats
    """NaN where the field is empty or marked as no value."""
    filled: Mask


class Fields:
    def __init__(self, layout: Layout, copy: Path, batch: pa.RecordBatch, first_row: int) -> None:
        self._layout, self._copy, self._first_row = layout, copy, first_row
        self.batch = batch
        self.rows = len(batch)

    def refusal(self, row: int, column: int | None, cause: str) -> InputError:
        table = self._layout.table
        place = f"{table.path}, {table.place(self._copy, self._first_row + row)}"
        if column is None:
            return InputError(f"{place}: {cause}")
        names = self.batch.schema.names
        text = self.batch[f"c{column}" if f"c{column}" in names else f"odd{column}"][row].as_py()
        return InputError(f"{place}, column {table.names[column].strip()!r}: {text!r:.60} {cause}")

    def distinct(
        self, name: str, column: int, parse: Callable[[str], T], strict: Mask
    ) -> tuple[list[T | None], Indices]:
        """Each different text is parsed once. The list ends with `None`, for empty fields.

        A text that cannot be parsed is refused in the `strict` rows, and is `None` in others.
        """
        encoded = pc.dictionary_encode(self.batch[name])
        index = encoded.indices.fill_null(len(encoded.dictionary)).to_numpy()
        parsed: list[T | None] = []
        for text in encoded.dictionary.to_pylist():
            try:
                parsed.append(None if self._is_missing(text) else parse(text))
            except ValueError as error:
                if (rows := strict & (index == len(parsed))).any():
                    raise self.refusal(int(rows.argmax()), column, str(error)) from None
                parsed.append(None)
        return [*parsed, None], index

    def _is_missing(self, text: str) -> bool:
        return bool(self._layout.missing) and spelling.plain(text) in self._layout.missing

    def numbers(self, column: int, strict: Mask) -> Numbers:
        cast, odd = self.batch[f"n{column}"], self.batch[f"odd{column}"]
        values, filled = np.array(cast, dtype=np.float64), np.asarray(cast.is_valid())
        if odd.null_count < self.rows:
            # A spreadsheet changes the decimal mark only in the columns that it took for numbers.
            own_mark = spelling.decimal_mark(odd.drop_null().unique()[:100].to_pylist())
            mark = own_mark or self._layout.table.mark
            parsed, index = self.distinct(
                f"odd{column}", column, lambda text: spelling.number(text, mark), strict
            )
            values = np.where(filled, values, np.array(parsed, dtype=np.float64)[index])
            filled = filled | np.asarray(odd.is_valid())
        return Numbers(values, filled)

    def selected(self, where: Where) -> Mask:
        rows, mark = np.ones(self.rows, dtype=np.bool_), self._layout.table.mark
        for column, wanted in where:
            labels, index = self.distinct(
                f"c{column}", column, lambda text: spelling.label(text, mark), np.zeros_like(rows)
            )
            rows &= np.array([label in wanted for label in labels])[index]
        return rows


def read_fields(database: Database, layout: Layout, copy: Path) -> Iterator[Fields]:
    """The columns are `cN` as text, `nN` as a number, and `oddN` as text where that cast failed."""
    table, ids = layout.table, [layout.ue, layout.serving, layout.reporter]
    ids += [value.cell for value in layout.values]
    wheres = [part.where for part in (*ids, *layout.values) if part]
    texts = {*layout.time, *(column for where in wheres for column, _ in where)}
    texts.update(*(id_.parts for id_ in ids if id_ and not isinstance(id_.parts, str)))
    numbers = {value.column for value in layout.values}.union(layout.time[:1])
    spare = range(len(table.names), len(table.names) + _SPARE_COLUMNS)
    selected = [f"c{column}" for column in texts]
    for column in numbers:
        text = f"c{column}"
        if table.mark == ",":  # A point can then only group thousands.
            text = f"replace(replace({text}, '.', '!'), ',', '.')"
        selected += [
            f"try_cast({text} AS DOUBLE) AS n{column}",
            f"CASE WHEN n{column} IS NULL THEN nullif(trim(c{column}), '') END AS odd{column}",
        ]
    selected += [
        "starts_with(c0, '#') AND NOT regexp_matches(c0, '^#N(/A|V|AME)') AS comment",
        f"concat({', '.join(f'c{column}' for column in spare)}) AS spare",
    ]
    columns = ", ".join(f"c{column}: 'VARCHAR'" for column in range(spare.stop))
    query = f"""
        SELECT {", ".join(selected)} FROM read_csv(
            {quoted(copy)}, columns = {{{columns}}}, delim = {quoted(table.separator)},
            quote = '"', escape = '"', new_line = '\\n', header = false, auto_detect = false,
            null_padding = true, strict_mode = false, parallel = false,
            max_line_size = {5 * MAX_LINE_CHARS}, buffer_size = {20 * MAX_LINE_CHARS})"""
    first_row = 0
    try:
        with database.sql.cursor() as cursor:
            for batch in cursor.sql(query).to_arrow_reader(BATCH_ROWS):
                yield Fields(layout, copy, batch, first_row)
                first_row += len(batch)
    except (duckdb.Error, OSError) as error:
        cause = str(error).partition("Possible")[0].strip()
        raise InputError(f"{table.path} cannot be read as a table: {cause:.300}") from error

"""Dates and times of day, read by DuckDB."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import duckdb
import numpy as np
import pyarrow as pa

from honor.errors import InputError
from honor.reports import Floats
from honor_training.importers.database import Database, quoted

DAY_S = 86_400
_YEAR_1900_S = -2_208_988_800  # `strptime` puts a time without a date on that year's first day.
_CLOCKS = [
    f"{clock}{end}"
    for seconds in (":%S.%n", ":%S,%n", ":%S", "")
    for clock, ends in (
        (f"%H:%M{seconds}", ("", "%z", " %z", " UTC")),
        (f"%I:%M{seconds} %p", [""]),
    )
    for end in ends
]
# No country that writes dots puts the month first.
_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y")
_DAYS += ("%b %d, %Y", "%B %d, %Y", "%b %d %Y")  # type: ignore[assignment]
_DAY_FIRST, _MONTH_FIRST = ("%d/%m/%Y", "%d-%m-%Y"), ("%m/%d/%Y", "%m-%d-%Y")
_ISO = "ISO 8601"
_G_NETTRACK = "%Y.%m.%d_%H.%M.%S"


@lru_cache(1024)
def _marks(form: str) -> Counter[str]:
    return Counter(re.sub(r"[\w\s]", "", form))


class AmbiguousDate(ValueError):
    """Its arguments are the text's index and the cause."""


class Dates:
    """Reads one table's times, batch by batch. The first batch settles their spelling."""

    def __init__(self, database: Database, form: str | None, start_s: float | None) -> None:
        """A time of day lies within twelve hours of the one before, or at first of `start_s`."""
        self._sql, self._form, self._last_s = database.sql.cursor(), form, start_s
        self._forms: list[str] = []
        self.wanted = f"of the form {form}" if form else "such as 2026-01-31 08:00:00.100"
        self.days: set[int] = set()
        """Those that the times of day fall on."""

    def seconds(self, texts: pa.Array) -> Floats:
        """Since 1970, or since midnight. NaN for what is no time. No zone means UTC."""
        self._forms = self._forms or self._settle(texts)
        time_s = self._read(texts, self._forms)
        if (unread := np.isnan(time_s) & np.asarray(texts.is_valid())).any() and self._forms:
            # A writer may leave out the fraction of a whole second.
            rest = texts.filter(pa.array(unread))
            time_s[unread] = self._read(rest, self._fitting(rest, self._family))
        of_day = time_s < _YEAR_1900_S + DAY_S
        if of_day.any():
            day_s = time_s[of_day] - _YEAR_1900_S
            start_s = day_s[0] if self._last_s is None else self._last_s
            time_s[of_day] = day_s = np.unwrap(np.append(start_s, day_s), period=DAY_S)[1:]
            self._last_s = day_s[-1]
            self.days.update(np.unique(day_s // DAY_S).astype(int).tolist())
        return time_s

    def _settle(self, texts: pa.Array) -> list[str]:
        """Of day first and month first, the one that reads more. If both do, they must agree."""
        families = [self._spellings((*_DAYS, *days)) for days in (_DAY_FIRST, _MONTH_FIRST)]
        fitting = [self._fitting(texts, family) for family in families]
        one, other = (self._read(texts, forms) for forms in fitting)
        lead = int(np.isnan(other).sum() - np.isnan(one).sum())
        if not lead and (differ := (one != other) & ~(np.isnan(one) & np.isnan(other))).any():
            raise AmbiguousDate(
                int(differ.argmax()),
                'could have the day or the month first: set `time_format`, such as "%d/%m/%Y '
                '%H:%M:%S.%f"',
            )
        self._family = families[lead < 0]
        return fitting[lead < 0]

    def _spellings(self, days: Sequence[str]) -> list[str]:
        if self._form and re.search("%[YybBjdm]", self._form):
            return [self._form]
        clocks = [self._form] if self._form else _CLOCKS
        dated = [f"{day}{gap}{clock}" for day in days for gap in (" ", ", ") for clock in clocks]
        dated += [f"%Y-%m-%dT{clock}" for clock in clocks]
        # A spreadsheet leaves midnight out.
        return [*clocks, *dated] if self._form else [_ISO, *clocks, *dated, *days, _G_NETTRACK]

    def _fitting(self, texts: pa.Array, forms: Sequence[str]) -> list[str]:
        """Those that read one of some texts from all over the batch."""
        some = texts.drop_null()
        some = some.take(np.unique(np.linspace(0, len(some) - 1, min(len(some), 40)).astype(int)))
        listed = [form for form in forms if form != _ISO]
        fitting = [_ISO] if _ISO in forms and not np.isnan(self._read(some, [_ISO])).all() else []
        if fitting and not np.isnan(self._read(some, fitting)).any():
            return fitting
        if not self._form:  # A text that fits a spelling has all its fields and punctuation.
            shapes = {re.sub(r"\d+|[^\W\d]+", "%x", text) for text in some.to_pylist()}
            listed = [f for f in listed if any(_marks(shape) >= _marks(f) for shape in shapes)]
        return fitting + self._narrowed(some, listed)

    def _narrowed(self, texts: pa.Array, forms: list[str]) -> list[str]:
        """By halves, since one query for each of many spellings would be slow."""
        if not forms or np.isnan(self._read(texts, forms)).all():
            return []
        if len(forms) == 1:
            return forms
        half = len(forms) // 2
        return self._narrowed(texts, forms[:half]) + self._narrowed(texts, forms[half:])

    def _read(self, texts: pa.Array, forms: Sequence[str]) -> Floats:
        readings = ["NULL::DOUBLE"]
        if _ISO in forms:
            readings.append("epoch(try_cast(t AS TIMESTAMPTZ))")
        if listed := ", ".join(quoted(form) for form in forms if form != _ISO):
            readings.append(f"epoch(try_strptime(t, [{listed}]))")
        # A year of two digits is read as one of the first century, and is then no time.
        likely = [f"CASE WHEN {r} >= {_YEAR_1900_S} THEN {r} END" for r in readings]
        self._sql.register("times", pa.table({"text": texts}))
        query = f"SELECT coalesce({', '.join(likely)}) FROM (SELECT trim(text) t FROM times)"
        try:
            column = self._sql.sql(query).to_arrow_table()[0]
        except (duckdb.InvalidInputException, duckdb.ParserException) as error:
            raise InputError(f"time_format: {self._form!r} cannot be used: {error}") from None
        return np.asarray(column, dtype=np.float64).copy()

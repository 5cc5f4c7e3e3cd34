from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from honor_training.importers.database import open_database
from honor_training.importers.times import Dates

MOMENT = datetime(2026, 1, 31, 20, 5, 0, 100_000, UTC)


@pytest.fixture(scope="module")
def seconds():
    with open_database() as database:
        yield (
            lambda *texts, form=None: Dates(database, form, None).seconds(pa.array(texts)).tolist()
        )


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-31T20:05:00.100Z",
        "2026-01-31 21:05:00.100 +0100",
        "2026-01-31 20:05:00,100",
        "2026/1/31 20:05:00.1 UTC",
        "31/01/2026 20:05:00.100",
        "1/31/2026 8:05:00.100 PM",
        "31.01.2026 21:05:00,100+01:00",
        "31 Jan 2026 20:05:00.100",
        "31-jan-2026 20:05:00.100",
        "January 31, 2026, 8:05:00.100 pm",
    ],
)
def test_a_spelling_with_one_reading_needs_no_format(seconds, text):
    assert seconds(text) == [MOMENT.timestamp()]


@pytest.mark.parametrize("text", ["32/13/2026 08:00", "31 Foo 2026 08:00", "31/01/26 08:00", "8"])
def test_what_is_no_date_gives_no_time(seconds, text):
    assert np.isnan(seconds(text)).all()


@settings(max_examples=15)
@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["%d/%m/%Y %H:%M:%S.%f", "%m/%d/%Y %I:%M:%S.%f %p", "%d-%m-%Y %H:%M:%S.%f"]),
)
def test_day_and_month_are_never_guessed(seconds, moment, form):
    text, right = moment.strftime(form), pytest.approx([moment.timestamp()], abs=1e-6, rel=0)
    assert seconds(text, form=form) == right
    if moment.day > 12 or moment.day == moment.month:
        assert seconds(text) == right
    else:
        with pytest.raises(ValueError, match="day or the month first: set `time_format`"):
            seconds(text)


def test_one_date_that_reads_one_way_settles_the_others(seconds):
    first, second = seconds("12/01/2026 23:59:59", "13/01/2026 00:00:00.5")
    assert second - first == 1.5


def test_a_time_of_day_passes_midnight_in_either_order(seconds):
    assert seconds("23:59:59", "00:00:01", "11:00:00") == [86_399, 86_401, 126_000]
    assert seconds("00:00:01", "23:59:59") == [1, -1]


def test_duckdb_may_load_no_extension_and_open_no_other_file():
    with open_database() as database:
        names = (
            "autoinstall_known_extensions",
            "autoload_known_extensions",
            "enable_external_access",
        )
        for name in names:
            assert database.sql.sql(f"SELECT current_setting('{name}')").fetchall() == [(False,)]

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from honor_training.importers.spelling import date_s

MOMENT = datetime(2026, 1, 31, 20, 5, 0, 100_000, UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-31T20:05:00.100Z",
        "2026/1/31 20:05:00.1 UTC",
        "31/01/2026 20:05:00.100",
        "1/31/2026 8:05:00.100 PM",
        "31.01.2026 21:05:00,100+01:00",
        "31 Jan 2026 20:05:00.100",
        "31-jan-2026 20:05:00.100",
        "January 31, 2026, 8:05:00.100 pm",
    ],
)
def test_a_spelling_with_one_reading_needs_no_format(text):
    assert date_s(text, None) == MOMENT.timestamp()


@pytest.mark.parametrize("text", ["32/13/2026 08:00", "31 Foo 2026 08:00", "31/01/26 08:00", "8"])
def test_what_is_no_date_is_refused(text):
    with pytest.raises(ValueError, match="is not a date"):
        date_s(text, None)


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC)),
    st.sampled_from(["%d/%m/%Y %H:%M:%S.%f", "%m/%d/%Y %I:%M:%S.%f %p", "%d-%m-%Y %H:%M:%S.%f"]),
)
def test_day_and_month_are_never_guessed(moment, form):
    text = moment.strftime(form)
    assert date_s(text, form) == moment.timestamp()
    if moment.day > 12 or moment.day == moment.month:
        assert date_s(text, None) == moment.timestamp()
    else:
        with pytest.raises(ValueError, match="day or the month first: set `time_format`"):
            date_s(text, None)

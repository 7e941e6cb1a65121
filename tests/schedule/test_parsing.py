import contextlib
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.schedule import Slots, describe_schedule, parse
from apx.schedule.durations import format_duration, parse_duration


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Daily at 8:30", "daily at 08:30"),
        ("every day at 7am", "daily at 07:00"),
        ("weekdays at 12 AM", "weekdays at 00:00"),
        ("mon-fri at 12:15pm", "weekdays at 12:15"),
        ("Thursdays and Monday at noon", "mon, thu at 12:00"),
        ("sat,sun at 10.00", "weekends at 10:00"),
        ("every 2 hours", "every 2h"),
        ("every 60m", "every 1h"),
        ("every 1h30m", "every 90m"),
        ("EVERY 2 weeks", "every 2w"),
        ("every hour", "every 1h"),
        ("once at 2027-03-01 9:00", "once at 2027-03-01 09:00"),
        ("once at 2027-03-01T09:00:00Z", "once at 2027-03-01 09:00+00:00"),
        ("once at 20270301T090030-0300", "once at 2027-03-01 09:00:30-03:00"),
        ("30  8 * *\tMON", "30 8 * * mon"),
        ("0 9 lw JUL fril", "0 9 LW jul friL"),
        ("Manual", "manual"),
        ("daily at 5pm, 9:00", "daily at 09:00, 17:00"),
        ("weekdays at 8:30 and at 17:15", "weekdays at 08:30, 17:15"),
        ("Monthly on the 15th at 9", "monthly on the 15th at 09:00"),
        ("on the 15th and 1st of every month at noon", "monthly on the 1st, 15th at 12:00"),
        ("monthly on the 15th and last day at 9", "monthly on the 15th, last day at 09:00"),
        ("the last day of the month at 6pm", "last day of month at 18:00"),
        ("every month on the 1st Mon at 9", "first monday of month at 09:00"),
        ("first and third friday of each month at 9", "first, third friday of month at 09:00"),
        ("last weekday of month at 17:00", "last weekday of month at 17:00"),
        ("every other Tue from 2027-1-5 at 7pm", "every other tuesday at 19:00 from 2027-01-05"),
        ("0 9 L * *", "0 9 L * *"),
        ("weekdays at 9; every 2 hours; 0 9 * * 5L", "weekdays at 09:00; every 2h; 0 9 * * 5L"),
    ],
)
def test_a_schedule_is_read_as_people_write_it(written, meant):
    assert parse(written).text == meant
    assert parse(meant) == parse(written)


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ("0 0 30 2 *", "can never run"),
        ("0 0 9 * * *", "five fields"),
        ("61 * * * *", "not a cron minute"),
        ("*/0 * * * *", "not a cron minute"),
        ("0 0 5L * *", "not a cron day of the month"),
        ("0 0 * * 1#6", "not a cron weekday"),
        ("monthly at 09:00", "names no day of the month"),
        ("monthly on the 32nd at 09:00", "names no day of the month"),
        ("monthly on the 15th", "needs a day and a time"),
        ("last friday at 17:00", "needs `of month`"),
        ("every other tuesday at 19:00", "needs its first day"),
        ("every other tuesday at 19:00 from 2027-01-06", "is a wednesday"),
        ("every other day at 19:00 from 2027-01-06", "name a day"),
        ("daily at 19:00 from 2027-01-06", "alternate weeks"),
        ("manual; every 1h", "must have slots"),
        ("0 22-2 * * *", "runs backwards"),
        ("@reboot", "not a schedule"),
        ("every 2m", "the shortest interval is 5 minutes"),
        ("every 15", "a number and a unit"),
        ("every 1 month", "a number and a unit"),
        ("daily at 25:00", "not a time of day"),
        ("every at 9:00", "not a day"),
        ("mnday at 9:00", "not a day"),
        ("once at 01/03/2027", "not a date and time"),
        ("every 6M", "minutes or months"),
        ("2027-03-01 09:00", "write `once at"),
        ("daily", "not a schedule"),
    ],
)
def test_what_is_not_a_schedule_is_refused_with_the_reason(written, reason):
    with pytest.raises(ValueError, match=reason):
        parse(written)


def test_sunday_is_0_and_7_and_may_end_a_range():
    assert (
        parse("0 9 * * 7").days.weekdays
        == parse("0 9 * * sun").days.weekdays
        == parse("0 9 * * 0-0").days.weekdays
        == (0,)
    )
    assert parse("0 9 * * fri-sun").days.weekdays == parse("0 9 * * 5-7").days.weekdays == (0, 5, 6)
    assert parse("0 9 * * 0-7").days.weekdays == (0, 1, 2, 3, 4, 5, 6)


def test_cron_is_put_into_words():
    assert describe_schedule("30 8 * * 1-5") == "weekdays at 08:30"
    assert describe_schedule("0 18 L * *; @daily") == "at 18:00 on the last day of every month; daily at 00:00"
    assert describe_schedule("@daily") == "daily at 00:00"
    assert describe_schedule("@hourly") == "at the start of every hour"
    assert describe_schedule("0 9 1 * *") == "at 09:00 on the first day of every month"


WORDS = st.sampled_from(
    [
        *[
            "once",
            "at",
            "every",
            "daily",
            *("month", "last", "other", "from", "1st", "l", "#", ";"),
            "mon",
            "fri",
            "am",
            "pm",
            "h",
            "m",
            "d",
            "*",
            "/",
            "-",
            ",",
            ":",
            ".",
            "@",
            "T",
            "Z",
            "+",
            "0",
            "1",
            "7",
            "12",
            "30",
            "99999",
            "9999-12-31",
            "2027-03-01",
            "²",
            "٣",
        ],
        " ",
    ]
)


@given(st.text() | st.lists(WORDS, max_size=12).map("".join) | st.lists(WORDS, max_size=6).map(" ".join))
def test_any_text_is_a_schedule_or_a_refusal(text):
    with contextlib.suppress(ValueError):
        parse_duration(text)
    try:
        schedule = parse(text)
    except ValueError as error:
        assert "`" in str(error)  # noqa: PT017
    else:
        assert parse(schedule.text) == schedule
        assert (Slots(schedule, UTC, 0).after(1.8e9) or 2e9) > 1.8e9


@given(st.integers(0, 10**8))
def test_a_duration_reads_back_as_it_was_written(seconds):
    assert parse_duration(format_duration(seconds)) == seconds

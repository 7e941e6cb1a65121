from datetime import UTC, datetime
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from apx.schedule import Slots, parse
from tests.support.apx import moment


def slots(text, zone, start, end):
    return list(Slots(parse(text), ZoneInfo(zone), 0).between(moment(start), moment(end)))


def local(moments, zone, pattern="%H:%M"):
    return [format(datetime.fromtimestamp(each, ZoneInfo(zone)), pattern) for each in moments]


def test_a_time_that_does_not_exist_runs_once_at_the_end_of_the_gap():
    assert slots("30 2 * * *", "America/New_York", "2026-03-08", "2026-03-09") == [moment("2026-03-08 07:00")]
    assert slots("once at 2026-03-08 02:30", "America/New_York", "2026-03-08", "2026-03-09") == [
        moment("2026-03-08 07:00")
    ]


def test_a_time_that_comes_twice_runs_the_first_time():
    assert slots("30 1 * * *", "America/New_York", "2026-11-01", "2026-11-02") == [moment("2026-11-01 05:30")]


def test_a_wildcard_keeps_its_pace_through_a_repeated_hour():
    found = slots("*/15 * * * *", "America/New_York", "2026-11-01 04:00", "2026-11-01 09:00")
    assert {later - earlier for earlier, later in pairwise(found)} == {900}
    assert len(found) == 20


def test_hourly_slots_only_go_forward_when_the_clocks_go_back():
    found = slots("30 * * * *", "Europe/Helsinki", "2026-10-24", "2026-10-26")
    assert {later - earlier for earlier, later in pairwise(found)} == {3600}


def test_a_fixed_time_stays_at_its_local_hour_all_year():
    assert local(slots("0 20 * * *", "Europe/Paris", "2026-01-01", "2027-01-01"), "Europe/Paris") == ["20:00"] * 365


def test_a_half_hour_change_of_the_clocks_is_a_gap_like_any_other():
    zone = "Australia/Lord_Howe"
    assert local(slots("15 2 * * *", zone, "2026-10-02", "2026-10-05"), zone) == ["02:15", "02:30", "02:15"]


def test_two_restricted_day_fields_mean_either():
    assert len(slots("0 0 13 * 5", "UTC", "2026-01-01", "2027-01-01")) == 61


def test_a_day_field_that_starts_with_a_star_means_both():
    days = local(slots("0 16 */2 * SAT", "UTC", "2026-01-01", "2026-03-01"), "UTC", "%a %d")
    assert days == ["Sat 03", "Sat 17", "Sat 31", "Sat 07", "Sat 21"]


@pytest.mark.parametrize("text", ["5-5 9 * * *", "5-05 9-9 * * 1-1", "5 9 * * mon-mon", "5 9 * * 1-mon"])
def test_a_range_of_one_is_that_one(text):
    assert local(slots(text, "UTC", "2026-01-05", "2026-01-06"), "UTC") == ["09:05"]
    assert "* * *" in text or not slots(text, "UTC", "2026-01-06", "2026-01-11")


def test_an_interval_counts_elapsed_time_from_when_it_was_applied():
    every = Slots(parse("every 1d"), ZoneInfo("Europe/Paris"), moment("2026-03-28 10:07"))
    assert every.after(moment("2026-03-30 12:00")) == moment("2026-03-31 10:07")


def field(low, high):
    number = st.integers(low, high)
    span = st.lists(number, min_size=2, max_size=2, unique=True).map(lambda ends: "{}-{}".format(*sorted(ends)))
    step = st.integers(2, 9)
    item = st.one_of(number.map(str), span, st.builds("{}/{}".format, span, step))
    return st.one_of(st.just("*"), step.map("*/{}".format), st.lists(item, min_size=1, max_size=3).map(",".join))


def mostly_any(values):
    return st.one_of(st.just("*"), st.just("*"), values)


CRON = st.builds(
    "{} {} {} {} {}".format,
    *(
        field(0, 59),
        field(0, 4) | field(0, 23),
        mostly_any(field(1, 31)),
        mostly_any(field(1, 12)),
        mostly_any(field(0, 7)),
    ),
)
# Each zone with the eves of its clock changes. Santiago and Havana change at midnight.
EVES = st.sampled_from(
    [
        *(("America/New_York", day) for day in ("2026-03-08", "2026-11-01")),
        *(("Europe/Madrid", day) for day in ("2026-03-28 22:00", "2026-10-24 22:00")),
        *(("America/Santiago", day) for day in ("2026-04-05", "2026-09-06")),
        *(("America/Havana", day) for day in ("2026-03-08", "2026-11-01")),
        *(("Australia/Sydney", day) for day in ("2026-04-04 12:00", "2026-10-03 12:00")),
        ("Asia/Kolkata", "2028-02-27"),
        ("UTC", "2026-12-31"),
    ]
)


@settings(max_examples=max(settings().max_examples, 300))
@given(CRON, EVES, st.integers(-86400, 0))
def test_cron_agrees_with_cronsim_across_zones(text, eve, offset):
    try:
        cron = parse(text)
    except ValueError as error:
        assume("can never run" not in str(error))
        raise
    zone, start = ZoneInfo(eve[0]), moment(eve[1]) + offset
    expected = sorted({each.timestamp() for each in islice(CronSim(text, datetime.fromtimestamp(start, zone)), 40)})
    if not cron.fixed_time:
        # cronsim takes a midnight that does not exist for the hour after it, whatever the hour field says.
        expected = [each for each in expected if datetime.fromtimestamp(each, zone).hour in cron.hours]
        assume(expected)
    ours = Slots(cron, zone, 0)

    assert list(ours.between(start + 1, expected[-1] + 1)) == expected
    assert list(ours.back_from(expected[-1], start + 1)) == expected[::-1]


@given(st.integers(300, 10**7), st.integers(0, 10**9), st.floats(0, 2e9))
def test_an_interval_never_drifts(seconds, since, now):
    slot = Slots(parse(f"every {seconds}s"), UTC, since).after(now)
    assert now - 1e-3 < slot <= now + seconds + 1e-3
    assert (slot - since) % seconds == 0

"""The calendar rules, against dateutil's `rrule` and a plain filter."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import holidays
import pytest
from dateutil import rrule
from hypothesis import given
from hypothesis import strategies as st

from apx.schedule import Slots, parse
from apx.schedule.pace import runs_per_week
from apx.schedule.rules import parse_exception, parse_hours, parse_rules
from apx.schedule.words import DAY_NAMES, POSITIONS, ordinal

ZONES = st.sampled_from(
    ["UTC", "Europe/Madrid", "America/New_York", "America/Santiago", "Asia/Kathmandu", "Australia/Lord_Howe"]
).map(ZoneInfo)
DAYS = st.dates(date(2026, 1, 1), date(2028, 12, 31))
TIMES = st.builds(time, st.integers(0, 3) | st.integers(0, 23), st.sampled_from([0, 15, 30, 59]))
MADRID_HOLIDAYS = holidays.country_holidays("ES", subdiv="MD")


@st.composite
def recurrences(draw):
    """A schedule's text, its times of day, and the `rrule` arguments for its days."""
    times = draw(st.lists(TIMES, min_size=1, max_size=3))
    at = "at " + ", ".join(f"{each:%H:%M}" for each in times)
    cron = f"{times[0].minute} {times[0].hour}"
    first = draw(DAYS)
    name, weekday = DAY_NAMES[first.weekday()], rrule.weekdays[first.weekday()]
    word, position = draw(st.sampled_from(list(POSITIONS.items())))
    number = draw(st.integers(1, 31))
    mark = "L" if position < 0 else f"#{position}"
    workdays = {"byweekday": range(5), "bysetpos": position}
    alternate = {"freq": rrule.WEEKLY, "interval": 2, "wkst": rrule.MO, "dtstart": first}
    in_words = [
        (f"daily {at}", {"freq": rrule.DAILY}),
        (f"monthly on the {ordinal(number)} {at}", {"bymonthday": number}),
        (f"last day of month {at}", {"bymonthday": -1}),
        (f"{word} {name} of month {at}", {"byweekday": weekday(position)}),
        (f"{word} weekday of month {at}", workdays),
        (f"every other {name} {at} from {first}", alternate),
        (f"every other thu, {name} {at} from {first}", alternate | {"byweekday": [rrule.TH, weekday]}),
    ]
    in_cron = [
        (f"{cron} {number},L * *", {"bymonthday": [number, -1]}),
        (f"{cron} LW 2,3,10 *", workdays | {"bysetpos": -1, "bymonth": [2, 3, 10]}),
        (f"{cron} * * {first.isoweekday()}{mark}", {"byweekday": weekday(position)}),
    ]
    choices = [(text, times, rule) for text, rule in in_words] + [(text, times[:1], rule) for text, rule in in_cron]
    return draw(st.sampled_from(choices))


def first_moment_at_or_after(wall, zone):
    while wall.replace(tzinfo=zone).astimezone(UTC).astimezone(zone).replace(tzinfo=None) != wall:
        wall += timedelta(minutes=1)
    return wall.replace(tzinfo=zone).timestamp()


@st.composite
def rules(draw, start):
    """Rules in words, and a function that says whether they allow a local time."""
    opens, closes = draw(st.lists(TIMES, min_size=2, max_size=2, unique=True))
    first, last, until = (start + timedelta(draw(st.integers(0, 400))) for _ in range(3))
    first, last = sorted((first, last))

    def is_open(at):
        return opens <= at.time() <= closes if opens < closes else not closes < at.time() < opens

    clauses = {
        f"between {opens:%H:%M}-{closes:%H:%M}": is_open,
        f"except holidays ES-MD, {first}..{last}": lambda at: not (at in MADRID_HOLIDAYS or first <= at.date() <= last),
        f"until {until}": lambda at: at.date() <= until,
    }
    chosen = [text for text in clauses if draw(st.booleans())]
    return "; ".join(chosen), lambda at: all(clauses[text](at) for text in chosen)


def assert_slots(slots, start, end, candidates, allows):
    expected = [at for at in sorted(candidates) if start <= at < end and allows(datetime.fromtimestamp(at, slots.zone))]
    assert list(slots.between(start, end)) == expected
    assert list(slots.back_from(end - 1, start)) == expected[::-1]


@given(st.lists(recurrences(), min_size=1, max_size=2), ZONES, DAYS, st.data())
def test_slots_are_those_of_rrule(schedules, zone, first, data):
    text, allows = data.draw(rules(first))
    last = first + timedelta(400)
    candidates = set()
    for _, times, rule in schedules:
        for day in rrule.rrule(**{"freq": rrule.MONTHLY, "dtstart": date(2025, 12, 1), "until": last} | rule):
            candidates |= {first_moment_at_or_after(datetime.combine(day, at), zone) for at in times}
    slots = Slots(parse("; ".join(written for written, _, _ in schedules)), zone, 0, parse_rules(text))
    start, end = (datetime.combine(day, time(12), zone).timestamp() for day in (first, last))

    assert_slots(slots, start, end, candidates, allows)


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        *(("Europe/Madrid", day) for day in (date(2027, 3, 27), date(2027, 10, 30))),
        *(("America/Santiago", day) for day in (date(2027, 4, 2), date(2027, 9, 3))),
        ("Australia/Lord_Howe", date(2027, 4, 3)),
    ],
)
@given(st.sampled_from(["every 15m", "*/15 * * * *"]), st.data())
def test_rules_keep_to_the_wall_clock_when_it_changes(zone, day, schedule, data):
    text, allows = data.draw(rules(day))
    start = int(datetime.combine(day, time(), UTC).timestamp())
    end = start + 3 * 86400
    slots = Slots(parse(schedule), ZoneInfo(zone), start, parse_rules(text))

    assert_slots(slots, start, end, range(start, end, 900), allows)


@pytest.mark.parametrize(
    ("schedule", "text", "runs"),
    [
        ("every 1h", "between 09:00-18:00", 63),
        ("0 * * * *", "between 22:00-06:00", 63),
        ("daily at 09:00, 17:30; weekdays at 09:00", "", 14),
        ("every other tuesday at 19:00 from 2029-01-02", "", 0.5),
        ("daily at 09:00", "except 2027-02-01..2027-03-24", 6),
        ("daily at 09:00", "until 2027-02-01", 7),
        ("daily at 09:00", "until 2026-12-31", 0),
    ],
)
def test_the_pace_leaves_out_what_the_rules_do(schedule, text, runs):
    assert runs_per_week(parse(schedule), parse_rules(text), date(2027, 1, 4)) == runs


@pytest.mark.parametrize(
    ("parser", "written", "meant"),
    [
        (parse_hours, "9am to 6pm", "09:00-18:00"),
        (parse_hours, "22:00 – 6:00", "22:00-06:00"),
        (parse_hours, "18:00-24:00", "18:00-00:00"),
        (parse_exception, "Holidays es-md", "holidays ES-MD"),
        (parse_exception, "2027-8-1 to 2027-08-15", "2027-08-01..2027-08-15"),
    ],
)
def test_a_rule_is_read_as_people_write_it(parser, written, meant):
    assert str(parser(written)) == meant

import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.errors import UsageError
from apx.notices.reminders import split_when
from apx.tasks.due import parse_boundary, parse_due

MADRID = ZoneInfo("Europe/Madrid")
WEDNESDAY = datetime(2027, 1, 6, 10, 15, tzinfo=MADRID).timestamp()
DAYS = {
    "2027-01-06": ["today", "Wednesday", "tonight", "EOD", "by end of the day"],
    "2027-01-31": ["end of month", "31/1", "1/31", "31.01.2027", "01-31-2027"],
    "2027-05-05": ["5/5"],
    "2027-01-07": ["tomorrow", " TOMORROW ", "in a day", "thurs"],
    "2027-01-08": [
        *("friday", "Fri", "by friday", "this friday", "next friday", "Fri 8 Jan", "in 2d"),
        *("end of week", "end of this week", "day after tomorrow", "the day after tomorrow", "in a couple of days"),
    ],
    "2027-01-13": ["next wednesday", "next week", "in 1 week", "in 7 days", "7 days"],
    "2027-03-01": ["2027-03-01", "2027/3/1", "1 march", "March 1st, 2027", "on 1st of Mar", "Monday, 1 March 2027"],
    "2027-03-28": ["2027-03-28"],
    "2027-04-06": ["in 3 months"],
    "2028-01-05": ["5 jan", "the 5th of january"],
    "2027-01-20": ["in two weeks", "in a fortnight", "2 weeks from now", "2w", "20270120", "2027-W03-3"],
    "2027-01-15": ["the 15th", "by the 15th", "15th", "end of next week"],
    "2027-02-05": ["the 5th"],
    "2027-02-28": ["end of february", "end of next month"],
    "2027-12-25": ["25/12/27", "12/25/27", "25.12.27"],
    "2027-12-31": ["end of the year"],
}
MOMENTS = {
    "2027-01-06 12:15": ["in 2 hours", "in 120m", "in 1h60m"],
    "2027-01-06 17:00": ["17:00", "5pm", "at 17", "today at 5 PM", "wed 17:00", "at five", "at 5 o'clock"],
    "2027-01-06 17:30": ["5:30pm", "today 5:30 in the afternoon"],
    "2027-01-06 10:45": ["in half an hour", "30m"],
    "2027-01-06 19:00": ["this evening", "this evening at 7", "at 7 in the evening"],
    "2027-01-07 01:00": ["tonight at 1", "tonight at 1am"],
    "2027-01-07 05:30": ["05:30", "5:30am", "tomorrow morning at 5:30", "5:30 in the morning", "2027-01-07 5:30"],
    "2027-01-07 15:00": ["tomorrow at 3", "tomorrow afternoon"],
    "2027-01-08 17:00": ["friday at 5", "end of week at 5"],
    "2027-01-06 21:00": ["tonight at 9", "tonight 9pm", "9pm tonight"],
    "2027-01-07 00:00": ["midnight", "today at midnight"],
    "2027-01-07 09:00": ["9am", "tomorrow 9:00", "9am tomorrow", "tomorrow morning", "in 1 day at 09:00"],
    "2027-01-31 17:00": ["31/1 17:00", "1/31/2027 at 5pm"],
    "2027-01-13 09:00": ["wednesday 9am"],
    "2027-03-01 17:30": [
        *("2027-03-01 17:30", "2027-03-01T17:30", "2027-03-01T16:30:00Z", "2027-03-01 11:30-05:00"),
        *("1 march 5:30pm", "March 1 at 17:30", "2027-03-01 17:30:00", "march 1 5.30 p.m."),
    ],
}


def local(moment):
    return f"{datetime.fromtimestamp(moment, MADRID):%Y-%m-%d %H:%M:%S}"


@pytest.mark.parametrize(("day", "spellings"), DAYS.items())
def test_a_date_with_no_time_means_that_days_end(day, spellings):
    for text in spellings:
        due = parse_due(text, WEDNESDAY, MADRID)
        assert (local(due.moment), due.day) == (f"{day} 23:59:59", day), text


@pytest.mark.parametrize(("moment", "spellings"), MOMENTS.items())
def test_a_time_is_read_as_people_type_it(moment, spellings):
    for text in spellings:
        due = parse_due(text, WEDNESDAY, MADRID)
        assert (local(due.moment), due.day) == (f"{moment}:00", None), text


@pytest.mark.parametrize(
    "text",
    [
        "soon",
        "5",
        "9.30",
        "13/13",
        "31/2",
        "0/20",
        "the 32nd",
        "2027-02-30",
        "friday 25:00",
        "tue 8 jan",
        "9999-12-31",
        "in 9999 years",
    ],
)
def test_what_is_no_date_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="write it like 2027-03-01"):
        parse_due(text, WEDNESDAY, MADRID)


@pytest.mark.parametrize("text", ["3/1", "03/01/2027", "1.3.27 17:00"])
def test_a_date_that_could_be_read_two_ways_is_refused(text):
    with pytest.raises(ValueError, match="the day or the month first"):
        parse_due(text, WEDNESDAY, MADRID)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2027-03-01", "2027-03-01 00:00"),
        ("friday", "2027-01-08 00:00"),
        ("end of week", "2027-01-09 00:00"),
        ("2027-03-01 05", "2027-03-01 05:00"),
        ("in 2 hours", "2027-01-06 12:15"),
    ],
)
def test_a_span_stops_when_a_day_starts_unless_its_end_is_named(text, moment):
    assert local(parse_boundary(text, WEDNESDAY, MADRID)) == f"{moment}:00"


@given(st.lists(st.sampled_from(["in", "at", "next", "fri", "3", "31", "feb", "days", "17:00", "pm", "0000", "²"])))
def test_any_words_give_a_date_to_come_or_a_refusal(words):
    try:
        outcome = parse_due(" ".join(words), WEDNESDAY, MADRID).moment > WEDNESDAY
    except ValueError as error:
        outcome = "is not a date" in str(error) or "too long" in str(error)
    assert outcome


WHY = "`5:30` could be the morning or the afternoon: write 05:30 or 17:30."
COMMANDS = [
    ("tasks", "add", "Call", "--due", "WHEN"),
    ("remind", "WHEN", "call Ana"),
    ("pause", "--until", "WHEN"),
    ("routines", "add", "call", "Call", "--action", "message", "--at", "WHEN"),
]


def typed(command, when):
    return [word.replace("WHEN", when) for word in command]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_time_in_either_half_of_the_day_is_refused_and_a_clear_one_is_said_back(apx, command):
    refused = apx(*typed(command, "next friday 5:30"))

    assert refused.exit_code != 0
    assert WHY in refused.err
    said = apx.ok(*typed(command, "next friday at 5")).out
    assert "Fri " in said
    assert "17:00" in said


@pytest.mark.parametrize(("sentence", "why"), [("tomorrow 5:30 call Ana", WHY), ("3/1 call Ana", "month first")])
def test_a_reminder_in_one_sentence_says_why_it_is_ambiguous(sentence, why):
    with pytest.raises(UsageError, match=why):
        split_when(sentence, time.time(), UTC)


def test_the_words_after_a_time_can_settle_it():
    assert split_when("5:30 pm call Ana", time.time(), UTC) == ("5:30 pm", "call Ana")

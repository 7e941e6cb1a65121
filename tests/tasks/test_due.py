from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.tasks.due import parse_due

MADRID = ZoneInfo("Europe/Madrid")
WEDNESDAY = datetime(2027, 1, 6, 10, 15, tzinfo=MADRID).timestamp()
DAYS = {
    "2027-01-06": ["today", "Wednesday", "tonight", "EOD", "by end of the day"],
    "2027-01-31": ["end of month", "31/1", "1/31", "31.01.2027", "01-31-2027"],
    "2027-05-05": ["5/5"],
    "2027-01-07": ["tomorrow", " TOMORROW ", "in a day", "thurs"],
    "2027-01-08": ["friday", "Fri", "by friday", "this friday", "next friday", "Fri 8 Jan", "in 2d"],
    "2027-01-13": ["next wednesday", "next week", "in 1 week", "in 7 days", "7 days"],
    "2027-03-01": ["2027-03-01", "2027/3/1", "1 march", "March 1st, 2027", "on 1st of Mar", "Monday, 1 March 2027"],
    "2027-03-28": ["2027-03-28"],
    "2027-04-06": ["in 3 months"],
    "2028-01-05": ["5 jan"],
}
MOMENTS = {
    "2027-01-06 12:15": ["in 2 hours", "in 120m", "in 1h60m"],
    "2027-01-06 17:00": ["17:00", "5pm", "at 17", "today at 5 PM", "wed 17:00"],
    "2027-01-06 21:00": ["tonight at 9", "tonight 9pm"],
    "2027-01-07 00:00": ["midnight", "today at midnight"],
    "2027-01-07 09:00": ["9am", "tomorrow 9:00", "9am tomorrow", "in 1 day at 09:00"],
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
        "31/1/27",
        "2027-02-30",
        "friday 25:00",
        "tue 8 jan",
        "9999-12-31",
        "in 99 years",
    ],
)
def test_what_is_no_date_is_refused_with_examples(text):
    with pytest.raises(ValueError, match="write it like 2027-03-01"):
        parse_due(text, WEDNESDAY, MADRID)


@pytest.mark.parametrize("text", ["3/1", "03/01/2027", "1.3.27 17:00"])
def test_a_date_that_could_be_read_two_ways_is_refused(text):
    with pytest.raises(ValueError, match="the day or the month first"):
        parse_due(text, WEDNESDAY, MADRID)


@given(st.lists(st.sampled_from(["in", "at", "next", "fri", "3", "31", "feb", "days", "17:00", "pm", "0000", "²"])))
def test_any_words_give_a_date_to_come_or_a_refusal(words):
    try:
        outcome = parse_due(" ".join(words), WEDNESDAY, MADRID).moment > WEDNESDAY
    except ValueError as error:
        outcome = "due date" in str(error)
    assert outcome

import time
from datetime import UTC

import pytest

from apx.errors import UsageError
from apx.notices.reminders import split_when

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

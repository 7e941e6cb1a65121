import pytest

from apx.agents.endings import parse_answer, strip_thinking


@pytest.mark.parametrize(
    "answer",
    [
        *("SKIP", "**SKIP**", "SKIP.", " skip\n", '"Skip".', "`SKIP`", "# SKIP", "- SKIP", "“SKIP”", "SKIP\nSKIP"),
        *("```\nSKIP\n```", "```text\nSKIP\n```", "<think>Nothing\nnew.</think>SKIP", "Nothing new.\n</think>\n\nSKIP"),
    ],
)
def test_a_skip_in_any_dress_sends_nothing(answer):
    assert parse_answer(strip_thinking(answer)) is None


@pytest.mark.parametrize("ending", ["\nSKIP", "\r\n\r\n**SKIP**", "\nskip."])
def test_a_last_line_of_skip_is_taken_off_what_is_sent(ending):
    assert parse_answer(f"Refund of 900 found.{ending}") == "Refund of 900 found."


@pytest.mark.parametrize(
    "answer",
    ["Skip the 3pm meeting", "SKIP\nBut flour is low.", "SKIPPED", "Skip?", "Choose:\n- go\n- skip", "I'd SKIP"],
)
def test_anything_else_is_sent_whole(answer):
    assert parse_answer(answer) == answer


def test_thinking_that_never_ends_is_no_answer():
    assert strip_thinking("<think>Let me see") == ""

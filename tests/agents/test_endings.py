import pytest

from apx.agents.endings import parse_answer, strip_thinking
from tests.support.models import Reply, call

REPORT = "Flour is down to 3 kg, and the next delivery is on Friday."
CALL_AS_TEXT = '<tool_call>\n{"name": "read_file", "arguments": {"path": "stock.csv"}}\n</tool_call>'


def beside_remember(text):
    return Reply(text, calls=[("remember", {"notes": "Told the owner."})])


def beside_reading(text):
    return Reply(text, calls=[("list_files", {})])


@pytest.mark.parametrize("answer", ["¡SKIP!", "<thought>Flour is fine.</thought>SKIP", "[THINK]Fine.[/THINK]SKIP"])
def test_a_decorated_skip_needs_no_question(agent, answer):
    run = agent.run(answer)

    assert (run.outcome, len(run.requests)) == ("ran", 1)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("first", ["Nothing new. SKIP", "All quiet.\nSKIP", "", "<think>Hm.</think>", CALL_AS_TEXT])
def test_an_unclear_ending_is_asked_about_once(agent, apx, provider, first):
    agent.configure(models={"default": agent.model.config(provider)})

    run = agent.run(first, "SKIP", max_steps=1)

    assert (run.outcome, apx.notices()) == ("ran", [])
    messages = [message for message in run.requests[1].body["messages"] if message["role"] != "system"]
    assert [message["role"] for message in messages] == ["user", "assistant", "user"]
    assert all(message["content"] for message in messages)
    assert "just the word SKIP" in str(messages[-1])


def test_text_that_stays_unclear_is_sent(agent):
    run = agent.run("Refund of 900 found.\nSKIP")

    assert (run.output, len(run.requests)) == ("Refund of 900 found.", 2)


def test_a_model_may_make_the_call_that_it_wrote_as_text(agent, project):
    project.file("stock.csv", "flour,3")

    run = agent.run(CALL_AS_TEXT, call("read_file", path="stock.csv"), REPORT)

    assert run.output == REPORT
    assert "flour,3" in run.requests[-1].results[0]


@pytest.mark.parametrize("answer", ["<think>Hm.</think>", CALL_AS_TEXT])
def test_no_answer_twice_fails_or_moves_to_the_fallback(agent, answer):
    alone = agent.run(answer)
    agent.configure(models={"default": agent.model.config(fallback="big"), "big": agent.model.config(name="big")})
    helped = agent.run(answer, answer, REPORT)

    assert (alone.outcome, len(alone.requests)) == ("failed", 2)
    assert (helped.output, helped.requests[-1].body["model"]) == (REPORT, "big")
    assert helped.requests[-1].body["messages"] == helped.requests[0].body["messages"]


@pytest.mark.parametrize("sign_off", ["Noted.", "SKIP", ""])
def test_a_report_beside_a_call_is_asked_for_again(agent, sign_off):
    assert agent.run(beside_remember(REPORT), sign_off, REPORT, memory=True).output == REPORT


def test_a_report_is_sent_when_only_sign_offs_follow(agent):
    assert agent.run(beside_remember(REPORT), "Noted.", memory=True).output == f"{REPORT}\n\nNoted."


@pytest.mark.parametrize("sign_off", ["Done.", "Listo.", "SKIP"])
@pytest.mark.parametrize(
    "report", [REPORT, "Queda poca harina.", "Checking account overdrawn.", "I need to warn you that flour is low."]
)
def test_a_short_report_beside_a_reading_call_is_asked_for_again(agent, report, sign_off):
    assert agent.run(beside_reading(report), beside_reading("SKIP"), sign_off, report).output == report


def test_a_short_text_beside_a_reading_call_is_added_only_to_a_sign_off(agent):
    assert agent.run(beside_reading(REPORT), "Done.").output == f"{REPORT}\n\nDone."
    assert agent.run(beside_reading(REPORT), "Listo.").output == f"{REPORT}\n\nListo."
    assert agent.run(beside_reading("Voy a mirar."), "Pide harina.").output == "Pide harina."
    assert agent.run(beside_reading("Voy a mirar."), "SKIP").outcome == "ran"


@pytest.mark.parametrize(
    ("report", "ending"),
    [
        ("I'll order more flour tomorrow.", "SKIP"),
        ("Let me flag the broken freezer.", "SKIP"),
        ("Checking the freezer showed a leak.", "Done."),
    ],
)
def test_a_report_that_starts_like_an_announcement_is_asked_for_by_its_words(agent, report, ending):
    run = agent.run(beside_reading(report), ending, report)

    assert run.output == report
    assert report in run.requests[-1].body["messages"][-1]["content"]


@pytest.mark.parametrize("sign_off", ["Done.", "Listo.", "See above."])
def test_a_model_that_signs_off_and_then_skips_does_not_take_its_report_back(agent, sign_off):
    assert agent.run(beside_reading(REPORT), sign_off, "SKIP").output == REPORT


@pytest.mark.parametrize(
    ("text", "ending"), [("Let me check the stock.", "Done."), ("There are 3 files.", "OK, nothing to report.")]
)
def test_a_skip_stands_after_narration(agent, text, ending):
    assert agent.run(beside_reading(text), ending, "SKIP").outcome == "ran"


def test_each_of_several_reports_is_sent(agent):
    run = agent.run(beside_reading("The freezer leaks."), beside_remember(REPORT), "Listo.", memory=True)

    assert run.output == f"The freezer leaks.\n\n{REPORT}\n\nListo."


@pytest.mark.parametrize("text", ["Let me save that.", "First, I'll read `stock.csv`:", "Checking the stock…"])
def test_announcing_a_call_is_no_report(agent, text):
    run = agent.run(beside_reading(text), beside_remember(text), "SKIP", memory=True)

    assert (run.outcome, len(run.requests)) == ("ran", 3)


@pytest.mark.parametrize(
    ("keys", "config"), [({"max_tokens": 25}, {}), ({"daily_tokens": 25}, {}), ({}, {"daily_tokens": 25})]
)
def test_a_run_that_has_no_tokens_left_does_not_wait_to_retry(agent, keys, config):
    agent.configure(**config)

    run = agent.run(call("list_files"), retries=2, **keys)

    assert (run.outcome, len(run.requests)) == ("failed", 1)
    assert not [step for step in run.steps if "Trying again" in step.text]


def test_retries_share_one_count_of_tokens(agent):
    run = agent.run(Reply("SK", cut_off=True, tokens=(10, 5)), retries=2, max_tokens=25)

    assert (run.outcome, run.tokens, len(run.requests)) == ("failed", 30, 2)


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


@pytest.mark.parametrize("form", ["<tool_response>\n{}\n</tool_response>", "<tool_response>{}</tool_response>"])
def test_the_tags_that_a_server_puts_around_results_are_no_part_of_an_answer(agent, form):
    quiet = agent.run(Reply("<tool_response>", calls=[("list_files", {})]), form.format("SKIP"))
    spoken = agent.run(call("list_files"), form.format("flour,4"))

    assert (quiet.outcome, len(quiet.requests)) == ("ran", 2)
    assert spoken.output == "flour,4"


def test_an_answer_that_invents_calls_and_results_in_the_form_of_a_chats_list_is_not_sent(agent, apx):
    agent.run(call("list_files"), "Flour is low.")
    agent.model.script('call read_file: {"path": "orders.csv"}\nresult read_file: bread,pending', "I do not know.")

    apx.ok("inbox", "reply", "1", "And order 115?")

    assert "call list_files: {" in str(agent.model.requests[-1].body)
    assert apx.json("inbox")[0]["text"] == "I do not know."

"""The chat that an owner's reply goes on with, rebuilt from the ledger."""

from typing import NamedTuple

from apx.agents.prompt import data_section, join_paragraphs, render_prompt
from apx.agents.run import Run
from apx.agents.worker.protocol import Turn
from apx.ledger import answers, notices, steps
from apx.ledger.answers import CHAT_ROUTINE, NO_THREAD, Answer
from apx.ledger.notices import Notice
from apx.ledger.steps import StepKind
from apx.system.clock import DAY
from apx.system.output import clip

CHAT_RULE = (
    "This time the owner is here, and has written to you. Answer their last message, and never with SKIP. "
    "You cannot set a reminder: if they ask for one, tell them to send `/remind WHEN TEXT`."
)

MAX_EARLIER_ANSWERS = 10
_MAX_MESSAGE_BYTES = 16 * 1024


class Chat(NamedTuple):
    prompt: str
    history: tuple[Turn, ...]
    """The turns after the prompt. The last one ends with the owner's new message."""


def load_chat(run: Run, answer: Answer) -> Chat:
    ledger = run.workspace.ledger
    first = notices.get(ledger, answer.thread)
    # The messages alternate between the owner's side and the agent's. `pending` is the owner's next.
    messages: list[str] = []
    pending: list[str] = []
    if first and run.routine.id != CHAT_ROUTINE:
        messages += [_first_prompt(run, first), _clipped(first.text)]
    elif first:
        pending.append(data_section("The owner is answering this notice from apx:", _clipped(first.text)))
    for earlier in answers.earlier_in_thread(ledger, answer, MAX_EARLIER_ANSWERS):
        response = notices.get(ledger, earlier.response_id or 0)
        if response is None or (answer.thread == NO_THREAD and answer.made - earlier.made > DAY):
            continue
        if earlier.button_id:
            pending.append(data_section(f"The owner pressed {earlier.text}. The result:", _clipped(response.text)))
            continue
        pending.append(_owner_message(earlier))
        # A response that is not Markdown is apx's account of a failure, and the agent never said it.
        if response.markdown:
            messages += [join_paragraphs(*pending), _clipped(response.text)]
            pending = []
    prompt, *rest = map(run.redact, [*messages, join_paragraphs(*pending, _owner_message(answer))])
    agent_messages, owner_messages = rest[::2], rest[1::2]
    return Chat(prompt, tuple(map(Turn.of_chat, agent_messages, owner_messages)))


def _first_prompt(run: Run, notice: Notice) -> str:
    """Return what the run was asked, and what its tools gave it."""
    transcript = steps.steps_of(run.workspace.ledger, notice.run_id or 0)
    prompts = [step.text for step in transcript if step.kind == StepKind.PROMPT]
    if not prompts:
        gone = "What that run was given is no longer on record. If the owner asks about it, say so."
        return join_paragraphs(render_prompt(run.spec.prompt or "", None, ""), gone)
    kinds = (StepKind.CALL, StepKind.RESULT, StepKind.REFUSED)
    calls = "\n".join(f"{step.kind} {step.title}: {step.text}" for step in transcript if step.kind in kinds)
    return join_paragraphs(prompts[-1], data_section("Your tool calls in that run:", _clipped(calls)))


def _owner_message(answer: Answer) -> str:
    text = answer.text or "(The owner sent this with no words of their own.)"
    return join_paragraphs(data_section("The owner forwarded or quoted this:", _clipped(answer.quoted)), text)


def _clipped(text: str) -> str:
    return clip(text, _MAX_MESSAGE_BYTES)

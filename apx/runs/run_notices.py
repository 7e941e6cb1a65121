"""Recording what a run has for the owner: its notice with buttons and files, and its proposals."""

import hashlib
from dataclasses import replace

from apx.ledger import answers, attachments, buttons, steps
from apx.ledger.answers import Answer
from apx.ledger.notices import PROPOSAL_MARK, Kind, Role
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin, Outcome
from apx.ledger.steps import StepKind
from apx.notices import inbox
from apx.notices.buttons import add_routine_buttons
from apx.notices.exact_text import markdown_hides_words, without_invisible, without_locks
from apx.notices.inbox import NewNotice
from apx.notices.proposals import record_proposal
from apx.runs.context import RunContext
from apx.runs.results import PreResult, Result
from apx.workspace import Workspace


def record_notices(run: RunContext, draft: NewNotice, pre: PreResult, result: Result, now: float) -> None:
    """Record an action's notice, if it has one, and then its proposals."""
    workspace = run.workspace
    if result.outcome is Outcome.NOTIFIED:
        if run.spec.buttons:
            draft = _shown_whole(draft)
        if run.spec.buttons or result.files:
            draft = replace(draft, parkable=False)
        notice_id = _record_with_files(workspace, draft, result, now)
        if run.spec.buttons:
            add_routine_buttons(workspace, notice_id, run.routine, _subject_of(run, pre, draft.text), now)
    record_proposals(run, draft, now)


def record_proposals(run: RunContext, like: NewNotice, now: float) -> None:
    for proposal in run.proposals:
        record_proposal(run.workspace, run.routine, proposal, like, now)


def record_response(
    workspace: Workspace, answer: Answer, routine: AppliedRoutine, result: Result, now: float, *, was_stopped: bool
) -> None:
    """Tell the owner how the run for their answer ended. It goes at once, outside the budget."""
    if answer.button_id:
        account = _describe_press(workspace, answer.button_id, routine, result, was_stopped)
        text = f"{PROPOSAL_MARK} {without_locks(account)}"
    elif was_stopped:
        text = "apx was stopped while it was answering you. Send your message again."
    elif result.error:
        text = f"Your message was not answered. {result.error}"
    else:
        text = result.output
    is_markdown = result.markdown and not result.error
    draft = NewNotice(text, Kind.REQUESTED, routine.key, answer.run_id, answer.channel, is_markdown, role=Role.RESPONSE)
    draft = replace(draft, keeps_lock=bool(answer.button_id))
    answers.record_response(workspace.ledger, answer.id, _record_with_files(workspace, draft, result, now))
    if result.on_record:
        result.on_record()


def _subject_of(run: RunContext, pre: PreResult, text: str) -> str:
    """Hash what a notice is about, so that those which ask the same thing again can share a press."""
    subject: object = text
    if pre.new_items or run.origin is Origin.WEBHOOK:
        subject = text, pre.new_items, run.body
    elif run.called_model and not run.spec.memory:
        # A model words the same input differently each time. One with notes may take up another part of it.
        transcript = steps.steps_of(run.workspace.ledger, run.id)
        results = [step.text for step in transcript if step.kind == StepKind.RESULT]
        if pre.printed or results:
            subject = pre.digest, pre.changes, results
    return hashlib.sha256(repr(subject).encode()).hexdigest()


def _shown_whole(draft: NewNotice) -> NewNotice:
    """Leave nothing in a notice that its buttons' commands would get and the owner would not see."""
    text = without_invisible(draft.text)
    if draft.markdown:
        text = without_locks(text)
    return replace(draft, text=text, markdown=draft.markdown and not markdown_hides_words(text))


def _describe_press(
    workspace: Workspace, button_id: int, routine: AppliedRoutine, result: Result, was_stopped: bool
) -> str:
    button = buttons.get(workspace.ledger, button_id)
    subject = f"{button.call.name if button.call else button.label} ({routine.address})"
    if was_stopped:
        return (
            f"apx was stopped in the middle of {subject}, and does not know whether it was done. "
            "It will not try again: please check."
        )
    if result.error:
        return f"{subject} failed. {result.error}"
    return f"{subject} is done.\n{result.output}".strip()


def _record_with_files(workspace: Workspace, draft: NewNotice, result: Result, now: float) -> int:
    notice_id = inbox.record(workspace, draft, now)
    for file in result.files:
        attachments.add(workspace.ledger, notice_id, file.name, file.content)
    return notice_id

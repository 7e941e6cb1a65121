"""A replay: asking an edited routine about the inputs of its last runs, and comparing the answers."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from apx.agents import preflight
from apx.agents.mcp.servers import list_servers
from apx.errors import ApxError
from apx.ledger import replays
from apx.runs.context import RunContext
from apx.runs.runner import Runner
from apx.spec.actions import ACTIONS
from apx.system import scripts
from apx.system.text import pluralize
from apx.trials.answers import Answer, Verdict
from apx.trials.candidates import Candidate
from apx.trials.offline import CHARS_PER_TOKEN, Question, QuestionPool, tokens_left
from apx.trials.recordings import Recording, read_recording
from apx.trials.session import open_runner
from apx.trials.tools import WRITING_TOOLS, with_any_call_to
from apx.workspace import Workspace

_INPUT_KEYS = ("action", "pre", "call", "env", "feed", "page", "select", "files", "after", "watch")


class Status(StrEnum):
    SAME = "same"
    QUIET_NOW = "quiet_now"
    SPEAKS_NOW = "speaks_now"
    NOISE = "noise"
    """The answer differs, but so does that of the old version when it is asked again."""
    PRUNED = "pruned"
    INPUT_CHANGED = "input_changed"
    UNRECORDED_CALL = "unrecorded_call"
    FAILED = "failed"
    FAILED_THEN = "failed_then"
    """The recorded run failed, so there is nothing to compare the answer with."""


@dataclass(frozen=True)
class Edit:
    before: Candidate | None
    after: Candidate

    @property
    def changed_input(self) -> list[str]:
        """Name what has changed among the keys and scripts that decide a run's input, or whether it has a run."""
        if self.before is None:
            return []
        old, new = self.before.spec.model_dump(), self.after.spec.model_dump()
        keys = [key for key in _INPUT_KEYS if old.get(key) != new.get(key)]
        if not (old["pre"] or new["pre"]) and "env" in keys:
            keys.remove("env")
        return keys or sorted({path for path, _ in _pre_scripts(self.before) ^ _pre_scripts(self.after)})


@dataclass(frozen=True)
class Comparison:
    recording: Recording
    status: Status
    new: Answer | None = None
    again: Answer | None = None
    """The old version's answer when it was asked again, which it is only where the new one differs."""


@dataclass(frozen=True)
class Replay:
    edit: Edit
    comparisons: Sequence[Comparison]
    uses_servers: bool

    def having(self, *statuses: Status) -> list[Comparison]:
        return [comparison for comparison in self.comparisons if comparison.status in statuses]

    @property
    def compared(self) -> list[Comparison]:
        """The runs that the counts are made of."""
        return self.having(Status.SAME, Status.QUIET_NOW, Status.SPEAKS_NOW)


def judge(recorded: Answer, new: Answer, again: Answer | None) -> Status:
    """Say what an edit did to one run. `again` may be None unless the two answers are known and differ."""
    for answer in (new, again):
        if answer and not answer.is_known:
            return Status(answer.verdict)
    if not recorded.is_known:
        return Status.FAILED_THEN
    if new.verdict is recorded.verdict:
        return Status.SAME
    if again is None or again.verdict is not recorded.verdict:
        return Status.NOISE
    return Status.QUIET_NOW if new.verdict is Verdict.QUIET else Status.SPEAKS_NOW


async def replay(
    workspace: Workspace, edits: Sequence[Edit], limit: int, progress: Callable[[str], None]
) -> list[Replay]:
    """Replay each edit on its routine's last runs. What they will cost goes to `progress` before any is asked."""
    async with open_runner(workspace) as runner:
        pool = QuestionPool()
        replayers = [_Replayer(runner, pool, edit, limit, progress) for edit in edits]
        for replayer in replayers:
            replayer.announce()
        return await asyncio.gather(*(replayer.compare_all() for replayer in replayers))


class _Replayer:
    def __init__(
        self, runner: Runner, pool: QuestionPool, edit: Edit, limit: int, progress: Callable[[str], None]
    ) -> None:
        workspace, after = runner.workspace, edit.after
        if not ACTIONS[after.spec.action].uses_model:
            raise ApxError(f"`{after.routine.id}` calls no model, so there is nothing to replay.")
        self._pool, self._edit, self._progress = pool, edit, progress
        self._new_run = after.new_run(runner)
        self._old_run = (edit.before or replace(after, model=None)).new_run(runner)
        zone = workspace.config.zone_for(after.spec.timezone)
        past = replays.model_runs(workspace.ledger, after.routine.key, limit)
        self._recordings = [read_recording(workspace.ledger, run, zone) for run in past]
        self._known_calls = [call for each in self._recordings if each.case for call in each.case.calls]
        pre_scripts = [path for path, _ in _pre_scripts(after)]
        self._gate_changed_at = replays.gate_changed_at(
            workspace.ledger, after.project.key, after.routine.id, pre_scripts
        )
        self._to_ask = [each for each in self._recordings if not self._obstacle(each)]
        self._done = 0

    def announce(self) -> None:
        if not self._to_ask:
            return
        run = self._new_run
        preflight.require_model(run.workspace, run.project, run.spec)
        tokens = sum(map(self._expected_tokens, self._to_ask))
        cost = f"about {tokens:,} tokens"
        dollars = sum(each.run.cost or 0 for each in self._to_ask)
        if dollars and not self._edit.after.model:
            cost += f" (${max(dollars, 0.01):.2f})"
        self._progress(
            f"Replaying {pluralize(len(self._to_ask), 'run')} of {run.routine.id} will cost {cost}, "
            "and up to twice that if answers change."
        )
        left = tokens_left(run)
        if left is not None and left < tokens:
            self._progress(f"Only {max(left, 0):,} are left of today's `daily_tokens`, so it will stop early.")

    async def compare_all(self) -> Replay:
        comparisons = await asyncio.gather(*map(self._compare, self._recordings))
        return Replay(self._edit, comparisons, _uses_servers(self._new_run) or _uses_servers(self._old_run))

    def _obstacle(self, recording: Recording) -> Status | None:
        if recording.case is None:
            return Status.PRUNED
        run = self._new_run
        if self._edit.changed_input or recording.run.started < self._gate_changed_at:
            return Status.INPUT_CHANGED
        if recording.input_title != run.redact(run.spec.input_title if run.spec.source else run.spec.pre or ""):
            return Status.INPUT_CHANGED
        if run.spec.uses_changes and recording.case.changes is None:
            return Status.INPUT_CHANGED
        return None

    async def _compare(self, recording: Recording) -> Comparison:
        obstacle = self._obstacle(recording)
        if obstacle:
            return Comparison(recording, obstacle)
        question = self._question(recording)
        new = await self._pool.ask(self._new_run, question)
        again = None
        if judge(recording.answer, new, None) is Status.NOISE:
            again = await self._pool.ask(self._old_run, self._as_it_was(question, recording))
        self._done += 1
        self._progress(f"{self._new_run.routine.id}: {self._done} of {len(self._to_ask)}")
        return Comparison(recording, judge(recording.answer, new, again), new, again)

    def _question(self, recording: Recording) -> Question:
        case = recording.case
        assert case
        writers = {call.tool for call in case.calls if call.tool in WRITING_TOOLS and not call.fails}
        return Question(with_any_call_to(case, writers), self._expected_tokens(recording), self._known_calls)

    def _as_it_was(self, question: Question, recording: Recording) -> Question:
        """Undo the edit. If it is applied already, or is in an agent's file, only the transcript has the old text."""
        question = replace(question, instructions=recording.instructions)
        if self._old_run.spec == self._new_run.spec:
            return replace(question, prompt=recording.prompt)
        return question

    def _expected_tokens(self, recording: Recording) -> int:
        added = len(self._new_run.spec.prompt or "") - len(self._old_run.spec.prompt or "")
        tokens = recording.run.tokens or len(recording.instructions + recording.prompt) // CHARS_PER_TOKEN
        return tokens + max(added, 0) // CHARS_PER_TOKEN


def _pre_scripts(candidate: Candidate) -> set[tuple[str, str]]:
    return set(scripts.for_command(candidate.routine.scripts, candidate.spec.pre or "").hashes)


def _uses_servers(run: RunContext) -> bool:
    if run.spec.tools.servers is not None:
        return bool(run.spec.tools.servers)
    return any(server.enabled for server in list_servers(run.workspace, run.project).values())

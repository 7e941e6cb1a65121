"""A replay: asking an edited routine about the inputs of its last runs, and comparing the answers."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from apx.agents import preflight
from apx.agents.llm.tokens import daily_tokens_left
from apx.agents.mcp.servers import list_servers
from apx.agents.worker.protocol import CHARS_PER_TOKEN
from apx.errors import ApxError
from apx.ledger import replays
from apx.runs.context import RunContext
from apx.runs.runner import Runner
from apx.spec.actions import ACTIONS
from apx.spec.cases import Case
from apx.spec.placeholders import placeholders_in
from apx.spec.routine import Routine
from apx.system.text import pluralize
from apx.trials.candidates import UnapprovedModelError
from apx.trials.comparisons import Comparison, Edit, Replay, Status, judge
from apx.trials.offline import MAX_AT_ONCE, Question, QuestionPool
from apx.trials.recordings import Recording, read_recording
from apx.trials.session import open_runner
from apx.trials.tools import WRITING_TOOLS, with_any_call_to
from apx.workspace import Workspace

# A model that tosses a coin repeats both of its answers this often once in 64 times.
REPEATS = 3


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
    """Replays one edit."""

    def __init__(
        self, runner: Runner, pool: QuestionPool, edit: Edit, limit: int, progress: Callable[[str], None]
    ) -> None:
        workspace, after = runner.workspace, edit.after
        if not ACTIONS[after.spec.action].uses_model:
            raise ApxError(f"`{after.routine.id}` calls no model, so there is nothing to replay.")
        self._pool = pool
        self._edit = edit
        self._progress = progress
        self._new_run = after.new_run(runner)
        self._refusal = None
        try:
            after.require_approved_model(workspace)
        except UnapprovedModelError as error:
            self._refusal = str(error)
        before = replace(edit.before or after, model=None)
        if after.routine.key and len(workspace.config.models) > 1:
            # Neither a base revision nor an agent's file on disk may choose where the recorded input goes.
            before = replace(before, model=after.approved_model(workspace))
        self._old_run = before.new_run(runner)
        self._is_edit_in_spec = before.spec.model_copy(update={"model": after.spec.model}) != after.spec
        zone = workspace.config.zone_for(after.spec.timezone)
        past = replays.model_runs(workspace.ledger, after.routine.key, limit)
        self._recordings = [read_recording(workspace.ledger, run, zone) for run in past]
        self._known_calls = [call for each in self._recordings if each.case for call in each.case.calls]
        paths = [path for path, _ in after.pre_scripts]
        self._gate_changed_at = replays.gate_changed_at(workspace.ledger, after.project.key, after.routine.id, paths)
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
            f"and a run whose answer changes is asked up to {2 * REPEATS} more times."
        )
        left = daily_tokens_left(run)
        if left is not None and left < tokens:
            self._progress(f"Only {max(left, 0):,} are left of today's `daily_tokens`, so it will stop early.")

    async def compare_all(self) -> Replay:
        comparisons = await asyncio.gather(*map(self._compare, self._recordings))
        flips = sum(each.is_flip for each in comparisons)
        if flips:
            # Many flips that all repeat show a steady model, so they get only the repeats that fit in one batch.
            repeats_in_a_batch = max(MAX_AT_ONCE // (2 * flips), 1)
            comparisons = await self._confirm(comparisons, min(repeats_in_a_batch, REPEATS))
        if any(each.status in (Status.NOISE, Status.UNSTEADY) for each in comparisons):
            comparisons = await self._confirm(comparisons, REPEATS)
        uses_servers = _uses_servers(self._new_run) or _uses_servers(self._old_run)
        return Replay(self._edit, comparisons, uses_servers, self._refusal)

    async def _confirm(self, comparisons: list[Comparison], repeats: int) -> list[Comparison]:
        """Ask both versions about each run that flipped, until each has been asked again this many times."""

        async def confirm(comparison: Comparison) -> Comparison:
            if comparison not in doubtful:
                return comparison
            recording, count = comparison.recording, repeats - len(comparison.old_again)
            question = self._question(recording)
            old_question = self._as_it_was(question, recording)
            endings = await asyncio.gather(
                *(self._pool.ask(self._old_run, old_question) for _ in range(count)),
                *(self._pool.ask(self._new_run, question) for _ in range(count)),
            )
            old_again = (*comparison.old_again, *endings[:count])
            new_again = (*comparison.new_again, *endings[count:])
            assert comparison.new
            status = judge(recording.ending, comparison.new, old_again, new_again)
            return replace(comparison, status=status, old_again=old_again, new_again=new_again)

        doubtful = [each for each in comparisons if each.is_flip and len(each.old_again) < repeats]
        if doubtful:
            self._progress(f"{self._new_run.routine.id}: asking again about {pluralize(len(doubtful), 'run')}")
        return await asyncio.gather(*map(confirm, comparisons))

    def _obstacle(self, recording: Recording) -> Status | None:
        if recording.case is None:
            return Status.PRUNED
        if self._refusal:
            return Status.UNAPPROVED_MODEL
        run = self._new_run
        if self._edit.changed_input or recording.run.started < self._gate_changed_at:
            return Status.INPUT_CHANGED
        input_title = run.spec.input_title if run.spec.source else run.spec.pre
        if recording.input_title != run.redact(input_title or ""):
            return Status.INPUT_CHANGED
        if _lacks_input(run.spec, recording.case):
            return Status.INPUT_CHANGED
        return None

    async def _compare(self, recording: Recording) -> Comparison:
        obstacle = self._obstacle(recording)
        if obstacle:
            return Comparison(recording, obstacle)
        new = await self._pool.ask(self._new_run, self._question(recording))
        self._done += 1
        self._progress(f"{self._new_run.routine.id}: {self._done} of {len(self._to_ask)}")
        return Comparison(recording, judge(recording.ending, new), new)

    def _question(self, recording: Recording) -> Question:
        case = recording.case
        assert case
        writers = {call.tool for call in case.calls if call.tool in WRITING_TOOLS and not call.fails}
        return Question(with_any_call_to(case, writers), self._expected_tokens(recording), self._known_calls)

    def _as_it_was(self, question: Question, recording: Recording) -> Question:
        """Undo the edit. If it is applied already, or is in an agent's file, only the transcript has the old text."""
        question = replace(question, instructions=recording.instructions)
        if not self._is_edit_in_spec:
            return replace(question, prompt=recording.prompt)
        return question

    def _expected_tokens(self, recording: Recording) -> int:
        added = len(self._new_run.spec.prompt or "") - len(self._old_run.spec.prompt or "")
        tokens = recording.run.tokens or len(recording.instructions + recording.prompt) // CHARS_PER_TOKEN
        return tokens + max(added, 0) // CHARS_PER_TOKEN


def _lacks_input(spec: Routine, case: Case) -> bool:
    """Say whether the prompt now needs the changes, or the whole of a body, and the run recorded only the other."""
    if case.changes is None:
        return spec.uses_changes
    needs_output = not spec.uses_changes or "pre_output" in placeholders_in(spec.prompt)
    return needs_output and case.pre_output is None


def _uses_servers(run: RunContext) -> bool:
    if run.spec.tools.servers is not None:
        return bool(run.spec.tools.servers)
    return any(server.enabled for server in list_servers(run.workspace, run.project).values())

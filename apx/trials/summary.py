"""A replay in a few lines, and as JSON. The lines have counts and run numbers, and never recorded text."""

from collections.abc import Iterator, Sequence

from apx.system.text import format_tokens, pluralize
from apx.trials.comparisons import COUNTED, Comparison, Replay, Status
from apx.trials.endings import Ending, Verdict

LABELS = {
    Status.SAME: "as before",
    Status.QUIET_NOW: "quiet now",
    Status.SPEAKS_NOW: "speaks now",
    Status.NOISE: "the old prompt, asked again, would not repeat itself",
    Status.UNSTEADY: "the new prompt, asked again, would not repeat itself",
    Status.PRUNED: "the transcript was pruned",
    Status.INPUT_CHANGED: "the input came from another `pre` or gate",
    Status.UNRECORDED_CALL: "a call has no recorded result",
    Status.UNAPPROVED_MODEL: "its model is not approved",
    Status.FAILED: "the replay failed",
    Status.FAILED_THEN: "the recorded run failed",
}
_MAX_RUNS_NAMED = 5


def summary_lines(replay: Replay) -> list[str]:
    changed = replay.edit.changed_input
    if not replay.comparisons:
        return ["not replayed: it has no run on this machine that called a model"]
    if replay.refusal:
        return [f"not replayed: {replay.refusal}"]
    if changed:
        names = ", ".join(f"`{name}`" for name in changed)
        return [f"not replayed: {names} changed, so its runs' input is not what it would get now"]
    return [_headline(replay), *(f"  {line}" for line in _details(replay))]


def as_json(replay: Replay) -> dict[str, object]:
    before, after = _totals_before_and_after(replay)
    return {
        "project": replay.edit.after.project.name,
        "id": replay.edit.after.routine.id,
        "model": replay.edit.after.model,
        "summary": summary_lines(replay),
        "changed_input": replay.edit.changed_input,
        "compared": len(replay.compared),
        "before": before,
        "after": after,
        "runs": [
            {
                "run": each.recording.run.id,
                "status": each.status,
                "not_useful": each.recording.not_useful,
                "old": vars(each.recording.ending),
                "new": each.new and vars(each.new),
                "old_again": list(map(vars, each.old_again)),
                "new_again": list(map(vars, each.new_again)),
            }
            for each in replay.comparisons
        ],
    }


def _headline(replay: Replay) -> str:
    compared, total = replay.compared, len(replay.comparisons)
    runs = "its last run" if total == 1 else f"its last {total} runs"
    if replay.edit.after.model:
        runs += f" with `{replay.edit.after.model}`"
    if not compared:
        return f"replayed on {runs}: nothing could be compared"
    if len(compared) < total:
        runs = f"{len(compared)} of {runs}"
    before, after = _totals_before_and_after(replay)
    speech = _contrast(pluralize(after["notices"], "time"), str(after["notices"]), str(before["notices"]))
    # The recorded tokens paid for the servers' own descriptions of their tools, which a replay lacks.
    if replay.uses_servers:
        return f"replayed on {runs}: would speak {speech}"
    new_tokens = format_tokens(after["tokens"])
    tokens = _contrast(f"{new_tokens} tokens", new_tokens, format_tokens(before["tokens"]))
    return f"replayed on {runs}: would speak {speech}; {tokens}"


def _details(replay: Replay) -> Iterator[str]:
    quiet = replay.having(Status.QUIET_NOW)
    marked = [each for each in quiet if each.recording.not_useful]
    unmarked = [each for each in quiet if not each.recording.not_useful]
    parts = []
    if marked:
        parts.append(f"on {len(marked)} that you marked not useful")
    if unmarked:
        parts.append(f"on {_name_runs(unmarked)}, which you did not mark")
    if parts:
        yield f"quiet now {', and '.join(parts)}"
    speaks = replay.having(Status.SPEAKS_NOW)
    if speaks:
        yield f"speaks now on {_name_runs(speaks)}"
    still = [each for each in replay.having(Status.SAME) if each.recording.not_useful]
    if still:
        yield f"still speaks on {_name_runs(still)}, which you marked not useful"
    for status, label in LABELS.items():
        if status not in COUNTED and replay.having(status):
            yield f"not counted, since {label}: {_name_runs(replay.having(status))}"


def _totals_before_and_after(replay: Replay) -> tuple[dict[str, int], dict[str, int]]:
    before = [each.recording.ending for each in replay.compared]
    after = [each.new for each in replay.compared if each.new]
    return _totals(before), _totals(after)


def _totals(endings: Sequence[Ending]) -> dict[str, int]:
    notices = sum(ending.verdict is Verdict.NOTICE for ending in endings)
    return {"notices": notices, "tokens": sum(ending.tokens for ending in endings)}


def _contrast(phrase: str, new: str, old: str) -> str:
    return f"{phrase}, as before" if new == old else f"{phrase}, not {old}"


def _name_runs(comparisons: Sequence[Comparison]) -> str:
    ids = [str(each.recording.run.id) for each in comparisons]
    if len(ids) == 1:
        return f"run {ids[0]}"
    if len(ids) > _MAX_RUNS_NAMED + 1:
        ids[_MAX_RUNS_NAMED:] = [f"{len(ids) - _MAX_RUNS_NAMED} more"]
    return f"runs {', '.join(ids[:-1])} and {ids[-1]}"

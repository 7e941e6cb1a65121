"""Judging an input that was too long, and so has only its head and its tail."""

from apx.runs.commands import MAX_VARIABLE_BYTES
from apx.runs.context import RunContext
from apx.runs.results import PreResult, Result
from apx.spec.placeholders import placeholders_in
from apx.system import scripts
from apx.system.output import MAX_OUTPUT_BYTES, clip, has_cut
from apx.system.shell.variables import may_read

_VARIABLE = "APX_PRE_OUTPUT"
_RESULT_VARIABLE = "APX_LLM_OUTPUT"
_TOO_LONG = f"past {MAX_OUTPUT_BYTES // 1024} KiB"


def is_cut(run: RunContext, pre: PreResult, result: Result) -> bool:
    return has_cut(pre.output) or _was_cut_by_leader(run) or _post_reads_cut_result(run, result)


def why_command_cannot_start(run: RunContext, pre: PreResult) -> str | None:
    """Refuse a `command` that is seen to read a cut input. A person or a model notices the gap, and it would not."""
    if has_cut(pre.output) and _reads_variable(run, run.spec.command):
        return f"The command did not start: its input is {_TOO_LONG}, so `{_VARIABLE}` lacks the middle. {_fix(run)}"
    return None


def describe_loss(run: RunContext, pre: PreResult, result: Result, *, acted: bool) -> str | None:
    """Say what a run went without, if anything that it started may have needed the middle of its input."""
    had_cut_stdin = run.spec.pre and _was_cut_by_leader(run)
    if had_cut_stdin or (has_cut(pre.output) and _may_be_read(run, pre, acted)):
        return f"ran without the middle of its input, which is {_TOO_LONG}. {_fix(run)}"
    if _post_reads_cut_result(run, result):
        return (
            f"ran `post` without the middle of `{_RESULT_VARIABLE}`, which is {_TOO_LONG}. "
            "To avoid that, have the action write its result to a file."
        )
    return None


def _post_reads_cut_result(run: RunContext, result: Result) -> bool:
    return has_cut(clip(result.output, MAX_VARIABLE_BYTES)) and _may_read(run, run.spec.post, _RESULT_VARIABLE)


def _may_be_read(run: RunContext, pre: PreResult, acted: bool) -> bool:
    spec = run.spec
    if acted and "pre_output" in placeholders_in(spec.text):
        return True
    # Changes are found in the whole output, so a routine that is given them misses none.
    if pre.changes is not None or pre.is_first_look:
        return _reads_variable(run, spec.post)
    if _may_read(run, spec.post):
        return True
    if spec.command:
        return acted and _may_read(run, spec.command)
    return acted and not spec.text


def _was_cut_by_leader(run: RunContext) -> bool:
    return bool(run.spec.after and run.body and has_cut(run.body.decode(errors="replace")))


def _reads_variable(run: RunContext, command: str | None) -> bool:
    if not command:
        return False
    return any(_VARIABLE in text for text in (command, *_script_texts(run, command).values()))


def _may_read(run: RunContext, command: str | None, variable: str = _VARIABLE) -> bool:
    if not command:
        return False
    return may_read(variable, command, _script_texts(run, command))


def _script_texts(run: RunContext, command: str) -> dict[str, str]:
    folder = run.project.folder
    named = scripts.hash_scripts(folder, scripts.for_command(run.routine.scripts, command).paths)
    return {path: scripts.text_of(folder / path, digest) or "" for path, digest in named.hashes}


def _fix(run: RunContext) -> str:
    if run.spec.after and _was_cut_by_leader(run):
        return f"To avoid that, have `{run.spec.after.routine}` print less, and hand on the rest in a file."
    if run.spec.source:
        return "To avoid that, narrow it with `select`, or use `{{changes}}` or `call: new`."
    return "To avoid that, have `pre` print only what is needed, and hand on the rest in a file."

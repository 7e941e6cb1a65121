"""Judging `pre`: whether it can be trusted, and whether the action should happen."""

import hashlib

from apx.runs.results import PreResult
from apx.spec.routine import Call
from apx.system.output import MAX_OUTPUT_BYTES, BoundedBuffer
from apx.system.process import CommandResult
from apx.system.secrets import Redactor
from apx.system.text import one_line

_CANNOT_RUN_CODES = (126, 127)


def read_pre(finished: CommandResult, call: Call) -> PreResult:
    """Turn the finished `pre` command into its result."""
    code = finished.exit_code
    stdout = finished.stdout.text().strip()
    stderr = finished.stderr.text().strip()
    output = stdout
    if code != 0:
        output = "\n".join(part for part in (stdout, stderr) if part)
    digest = hashlib.sha256(output.encode())
    if finished.stdout.size > MAX_OUTPUT_BYTES:
        # A change in the part that was cut out is a change too.
        digest.update(finished.stdout.digest.digest())
    broken = None
    if is_broken(call, code, bool(stderr)):
        broken = describe_failure("`pre`", code, stderr)
    return PreResult(output, code, bool(stdout), digest.hexdigest(), broken)


def read_body(body: bytes, redact: Redactor) -> PreResult:
    """Treat a webhook's body as the output of `pre`, for a routine that has no `pre`."""
    stdout = BoundedBuffer(redact)
    stdout.add(body)
    return read_pre(CommandResult(0, stdout, BoundedBuffer(redact)), "always")


def is_broken(call: Call, exit_code: int | None, has_stderr: bool) -> bool:
    """Tell whether `pre` itself went wrong, as opposed to answering "no"."""
    if exit_code is None:
        return True
    if call == "fails":
        return False
    if call == "succeeds":
        return exit_code in _CANNOT_RUN_CODES
    # Exit 1 with nothing on stderr is an ordinary answer from `grep` and `diff`.
    return exit_code > 1 or (exit_code == 1 and has_stderr)


def why_closed(call: Call, pre: PreResult, last_digest: str | None) -> str | None:
    """Return why the gate is closed, or None if it is open.

    `last_digest` is the digest of the last output that the action dealt with.
    """
    match call:
        case "output" if not pre.printed:
            return "`pre` printed nothing"
        case "changed" if pre.digest == (last_digest or ""):
            return "the output of `pre` has not changed"
        case "fails" if pre.exit_code == 0:
            return "`pre` did not fail"
        case "succeeds" if pre.exit_code != 0:
            return f"`pre` exited with code {pre.exit_code}"
        case "never":
            return "`call` is `never`"
    return None


def describe_failure(subject: str, exit_code: int | None, stderr: str) -> str:
    """Describe a failed command, as in "`pre` exited with code 127: ./x.sh: not found"."""
    what = "ran out of time" if exit_code is None else f"exited with code {exit_code}"
    last_line = one_line(stderr.strip().rpartition("\n")[2], 300)
    if last_line:
        return f"{subject} {what}: {last_line}"
    return f"{subject} {what}."

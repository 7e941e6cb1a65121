"""Judging `pre`: whether it can be trusted, and whether the action should happen."""

import hashlib

from apx.runs.results import PreResult
from apx.spec.routine import Call
from apx.system.output import BoundedBuffer
from apx.system.process import CommandResult, Rule
from apx.system.secrets import Redactor
from apx.system.shell.failures import complaint_in
from apx.system.text import one_line

_CANNOT_RUN_CODES = (126, 127)
_MAX_STAGE_WIDTH = 80


def rule_for(call: Call) -> Rule:
    """Return the rule by which a routine's `pre` fails."""
    if call in ("fails", "succeeds"):
        return Rule.LAST_EXIT_CODE
    return Rule.QUESTION


def read_pre(finished: CommandResult, call: Call, redact: Redactor) -> PreResult:
    """Turn the finished `pre` command into its result."""
    code = finished.exit_code
    stdout = finished.stdout.text().strip()
    stderr = finished.stderr.text().strip()
    output = stdout
    if code != 0:
        output = "\n".join(part for part in (stdout, stderr) if part)
    digest = hashlib.sha256(output.encode())
    is_garbled = not finished.stdout.is_utf8
    if is_garbled or not finished.stdout.is_whole:
        # A change in the bytes that were replaced or cut out is a change too.
        digest.update(finished.stdout.digest.digest())
    broken = None
    if finished.failed_stage or is_broken(call, code, bool(stderr)):
        broken = describe_failure("`pre`", finished, redact)
    complaint = ""
    if code == 0 and not stdout and rule_for(call) is Rule.QUESTION:
        complaint = _last_line(complaint_in(stderr))
    return PreResult(output, code, bool(stdout), digest.hexdigest(), broken, complaint, is_garbled)


def body_as_output(body: bytes, redact: Redactor, limit: int) -> CommandResult:
    """Treat a webhook's body as the output of `pre`, for a routine that has no `pre`."""
    stdout = BoundedBuffer(redact, limit)
    stdout.add(body)
    return CommandResult(0, stdout, BoundedBuffer(redact))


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


def why_closed(call: Call, pre: PreResult, last_digest: str | None, subject: str = "pre") -> str | None:
    """Return why the gate is closed, or None if it is open.

    `last_digest` is the digest of the last output that the action dealt with.
    """
    if pre.postponed:
        return pre.postponed
    match call:
        case "new" if not pre.new_items:
            return "nothing is new"
        case "output" if not pre.printed:
            return f"`{subject}` printed nothing"
        case "changed" if pre.digest == (last_digest or ""):
            return f"the output of `{subject}` has not changed"
        case "fails" if pre.exit_code == 0:
            return "`pre` did not fail"
        case "succeeds" if pre.exit_code != 0:
            return f"`pre` exited with code {pre.exit_code}"
        case "never":
            return "`call` is `never`"
    return None


def describe_failure(subject: str, finished: CommandResult, redact: Redactor) -> str:
    """Describe a failed command, as in "`pre` exited with code 127: ./x.sh: not found"."""
    stderr = finished.stderr.text()
    stage = finished.failed_stage
    what = f"exited with code {finished.exit_code}"
    if finished.exit_code is None:
        what = "ran out of time"
    reason = _last_line(complaint_in(stderr), stage.program if stage else "")
    ending = f"{what}: {reason}" if reason else f"{what}."
    if not stage:
        if finished.exit_code == 1 and stderr.strip() and not reason:
            return f"{subject} {what}, with curl's progress meter on stderr. If that is a quiet day, use `curl -sS`."
        return f"{subject} {ending}"
    text = redact(stage.text)
    name = one_line(text, _MAX_STAGE_WIDTH)
    failure = f"{subject} failed at `{name}`, which {ending.rstrip('.')}."
    if stage.ends_command:
        return failure
    excuse = f"{text if name == text else '…'} || true"
    if stage.is_piped:
        excuse = f"{{ {excuse}; }} |"
    return f"{failure} If that is expected, write `{excuse}`."


def describe_command_failure(finished: CommandResult, redact: Redactor) -> str:
    """Describe a failed `command` or button. Many scripts give their reason on stdout, and nothing on stderr."""
    description = describe_failure("The command", finished, redact)
    last_printed = _last_line(finished.stdout.text().strip())
    if last_printed and finished.stdout.is_utf8 and not complaint_in(finished.stderr.text()):
        return f"{description} It last printed: {last_printed}"
    return description


def _last_line(stderr: str, program: str = "") -> str:
    """Return the last line of stderr, or the last that the program signed with its name if there is one."""
    lines = stderr.splitlines() or [""]
    signed = [line for line in lines if program and f"{program}: " in line]
    return one_line((signed or lines)[-1], 300)

"""Judging `pre`: whether it can be trusted, and whether the action should happen."""

import hashlib

from apx.runs.results import Pre
from apx.spec.routine import Call
from apx.system.commands import Finished
from apx.system.output import LARGEST_OUTPUT, Output
from apx.system.secrets import Mask
from apx.system.text import one_line

_CANNOT_RUN = (126, 127)


def read_pre(finished: Finished, call: Call, mask: Mask) -> Pre:
    code, stdout, stderr = finished.exit_code, finished.stdout.text(mask).strip(), finished.stderr.text(mask).strip()
    output = "\n".join(filter(None, (stdout, stderr if code != 0 else "")))
    # A change in the part that was cut out is a change too.
    whole = finished.stdout.digest.digest() if finished.stdout.size > LARGEST_OUTPUT else b""
    broken = failure("`pre`", code, stderr) if is_broken(call, code, bool(stderr)) else None
    return Pre(output, code, bool(stdout), hashlib.sha256(output.encode() + whole).hexdigest(), broken)


def read_body(body: bytes, mask: Mask) -> Pre:
    """A webhook's body, standing in for the output of a `pre` that the routine does not have."""
    stdout = Output()
    stdout.add(body)
    return read_pre(Finished(0, stdout, Output()), "always", mask)


def is_broken(call: Call, exit_code: int | None, complained: bool) -> bool:
    if exit_code is None:
        return True
    if call == "fails":
        return False
    if call == "succeeds":
        return exit_code in _CANNOT_RUN
    # Exit 1 without a complaint is how `grep` and `diff` answer.
    return exit_code > 1 or (exit_code == 1 and complained)


def why_closed(call: Call, pre: Pre, handled: str | None) -> str | None:
    """None if the gate is open. `handled` is the digest of the last output that the action dealt with."""
    match call:
        case "output" if not pre.printed:
            return "`pre` printed nothing"
        case "changed" if pre.digest == (handled or ""):
            return "the output of `pre` has not changed"
        case "fails" if pre.exit_code == 0:
            return "`pre` did not fail"
        case "succeeds" if pre.exit_code != 0:
            return f"`pre` exited with code {pre.exit_code}"
        case "never":
            return "`call` is `never`"
    return None


def failure(subject: str, exit_code: int | None, stderr: str) -> str:
    """Like "`pre` exited with code 127: ./x.sh: not found"."""
    what = "ran out of time" if exit_code is None else f"exited with code {exit_code}"
    last_words = one_line(stderr.strip().rpartition("\n")[2], 300)
    return f"{subject} {what}{f': {last_words}' if last_words else '.'}"

"""Deciding whether a stage that did not exit 0 has failed. It has, unless it said "no" or its reader had enough."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from apx.system.shell.checks import CheckedStage, Decision, Position

_KILLED_BY_SIGPIPE = 141
_SSH_FAILED = 255
# These programs catch SIGPIPE, and can be silent about it.
_WRITE_ERROR_CODES = {"curl": 23, "wget": 3, "python": 120, "python3": 120}
_BROKEN_PIPE = re.compile(r"broken pipe|EPIPE|signal 13", re.IGNORECASE)

_SEARCHES = {"grep", "egrep", "fgrep", "zgrep", "bzgrep", "xzgrep", "rg"}
# Exit 1 from these is an ordinary result, wherever they are.
_REPORTERS = {*_SEARCHES, "diff", "zdiff", "pkill", "read", "expr", "let"}
# On a line of their own these guard the lines after them. Anywhere else, the code is an ordinary result.
_QUESTIONS = {
    **dict.fromkeys(("test", "[", "[[", "((", "cmp", "pgrep", "pidof", "ps", "lsof", "which", "type"), 1),
    "mountpoint": 32,
    "systemctl": 3,
}
# With `2>/dev/null`, these are meant to pass over files that are missing or unreadable.
_BEST_EFFORT = {"ls", "find", "du", "rm", "rmdir", "mkdir"}
_WRAPPERS = {"sudo", "doas", "env", "nice", "ionice", "nohup", "timeout", "stdbuf", "command", "git"}
_NOT_A_PROGRAM = re.compile(r"-|\w+=|[\d.]+[smh]?$")
_QUIET_OPTION = re.compile(r"-[a-zA-Z]*q[a-zA-Z]*|--quiet")
_COUNTS = re.compile(r"\(\(.*(?:\+\+|--|[^=<>!]=[^=])")
_XARGS_CHILD_FAILED = 123
# Bash reports a redirection that failed as exit 1 of the program, which never started.
_BASH_ERROR = re.compile(r"^bash: (?!.*(?:command not found|warning: ))", re.MULTILINE)
_PROGRAM_ERROR = re.compile(r"^\S+: ", re.MULTILINE)
_CURL_PROGRESS = re.compile(r" *% Total .*| *Dload .*|(?: *+[\d.]++[kMGTP]?){6,8}(?: ++[\d.:kMGTP-]++){1,4} *")


@dataclass(frozen=True)
class FailedStage:
    text: str
    exit_code: int
    is_piped: bool
    """Whether another stage follows it."""
    program: str
    ends_command: bool = False
    """Whether nothing comes after it, so that any shell would have failed too."""


def judge(
    stages: Sequence[CheckedStage], codes: Sequence[int], stderr: str, *, is_question: bool
) -> tuple[Decision, FailedStage | None]:
    """Return the answer to a check, and the stage that fails the command, if one does.

    `is_question` is for a command such as `pre`, where any program may say "no" by exiting 1 in silence.
    """
    position = stages[-1].around.position
    failure = None
    # Each complaint of a broken pipe excuses one stage, starting from the reader's end.
    broken_pipes = len(_BROKEN_PIPE.findall(stderr))
    for checked, code in reversed(list(zip(stages, codes, strict=False))):
        is_last = checked is stages[-1]
        if code == 0 or (is_last and position.is_tested):
            continue
        if _reader_stopped(checked, code) or _said_no(checked, code, stderr, is_question):
            continue
        if broken_pipes and checked.around.reader_may_stop and code not in (126, 127, _SSH_FAILED):
            broken_pipes -= 1
            continue
        # A stage that could not write is the victim of a later one that failed.
        if failure is None or not (_BROKEN_PIPE.search(stderr) or code == _WRITE_ERROR_CODES.get(_program(checked))):
            failure = FailedStage(checked.stage.text, code, not is_last, _program(checked))
    if failure is None:
        return Decision.GO_ON, None
    if position is Position.HANDLED:
        return Decision.FAIL, None
    if position is Position.CONDITION:
        return Decision.GO_ON, failure
    return Decision.STOP, failure


def complaint_in(stderr: str) -> str:
    """Return a command's stderr without curl's progress meter, which complains of nothing."""
    lines = [line for line in stderr.splitlines() if not _CURL_PROGRESS.fullmatch(line)]
    return "\n".join(lines).strip()


def _reader_stopped(checked: CheckedStage, code: int) -> bool:
    if code == _KILLED_BY_SIGPIPE:
        return checked.around.is_piped
    return checked.around.reader_may_stop and code == _WRITE_ERROR_CODES.get(_program(checked))


def _said_no(checked: CheckedStage, code: int, stderr: str, is_question: bool) -> bool:
    around, words = checked.around, checked.stage.words
    program = _program(checked)
    if code == 1 and _BASH_ERROR.search(stderr):
        return False
    if checked.is_checked_inside:
        return code < 126
    is_before_and = around.position is Position.BEFORE_AND
    is_guard = not (is_question or is_before_and or around.is_piped or around.is_captured)
    if program in _REPORTERS:
        return code == 1 and not (is_guard and any(map(_QUIET_OPTION.fullmatch, words)))
    if code == _QUESTIONS.get(program):
        return not is_guard or _COUNTS.match(checked.stage.text) is not None
    if program in _BEST_EFFORT and checked.stage.stderr_to == "/dev/null":
        return code <= 2
    if program in ("xargs", "find", "ssh") and _SEARCHES.intersection(" ".join(words).split()):
        return code in (1, _XARGS_CHILD_FAILED) and not _PROGRAM_ERROR.search(stderr)
    if code != 1 or complaint_in(stderr):
        return False
    # A program whose stderr goes elsewhere may well have complained.
    if is_before_and and not around.is_piped:
        return around.stderr_to in (None, "/dev/null")
    return is_question and around.stderr_to is None


def _program(checked: CheckedStage) -> str:
    for word in checked.stage.words:
        name = word.rpartition("/")[2]
        if name not in _WRAPPERS and not _NOT_A_PROGRAM.match(word):
            return name
    return ""

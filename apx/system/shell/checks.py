"""Putting a check after each pipeline of a command, so that no stage can fail unseen.

`set -e -o pipefail` will not do: it fails on `grep` finding nothing and on `yes | head`, turns `seq 99999 | grep -q 5`
false, and overlooks what comes before `&&`. Traps cannot tell a handled failure, and differ between versions of bash.

So `a | b` becomes `{ a | b; check; }`, on the same line. When an exit code is not 0, the check sends the codes to apx
over a socket and waits for the answer, which `failures.py` decides. Only what bash 3.2 has is used, for macOS.
"""

import re
from dataclasses import dataclass, replace
from enum import Enum, StrEnum
from functools import lru_cache

from apx.system.shell.syntax import Body, Pipeline, ShellSyntaxError, Stage, parse

# Scripts take 3 to 9 and round numbers for their own files, and bash takes 10 upwards and 63 downwards.
SOCKET_DESCRIPTOR = 83
# Linux refuses a single argument of 128 KiB.
_MAX_SCRIPT_BYTES = 126 * 1024
_STRICT_MODE = "set -e -o pipefail; "

# The arguments are the check's number, how many codes to look at, `$?`, each stage's code and `$_`. Bash reads all of
# this for every command, so it is short. SIGUSR1 carries a stop from a subshell to the main shell. SIGPIPE is ignored
# for the sake of a detached function that outlives the socket.
_PRELUDE = (
    "trap 'exit 1' USR1; "
    '__apx() { local IFS=" " __r; case "${*:4:$2}" in *[1-9]*) '
    f'trap "" PIPE; echo "$1 ${{*:4:$#-4}}" >&{SOCKET_DESCRIPTOR} && read -rn1 __r <&{SOCKET_DESCRIPTOR} || :; '
    "trap - PIPE; case ${__r-} in "
    "f) return $(($3 ? $3 : 1));; "
    "s) ((BASH_SUBSHELL)) && kill -USR1 $$; exit $(($3 ? $3 : 1));; "
    "esac; esac; return $3; }; "
)
_EXPORTS_FUNCTIONS = re.compile(r"\b(?:export|declare|typeset) +-[fx]*f|\bset +-a\b")
_READS_EXIT_CODE = re.compile(r"[^;\n]*?(?:\$\{?\?|(?P<every_stage>PIPESTATUS))")
_STOPS_READING = re.compile(
    r"\b(?:head|read|cmp)\b|grep\b.* (?:-[a-zA-Z]*[qml]|--quiet|--max-count)|\bsed\b.*[\d/ ;{'][qQ]\b|awk\b.*\bexit\b",
    re.DOTALL,
)
_NAMES_JOBS = re.compile(r"\$\{?!|\b(?:jobs|disown|kill)\b")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_CANNOT_FAIL = {"exit", "return", "break", "continue", "true", ":"}
_TESTS = {"test", "[", "[[", "(("}


class Decision(StrEnum):
    """What apx tells a check to do."""

    GO_ON = "g"
    FAIL = "f"
    """Give the pipeline a failing exit code, for the command's own handler."""
    STOP = "s"


class Position(Enum):
    """What the command does with a pipeline's exit code."""

    UNUSED = 0
    BEFORE_AND = 1
    CONDITION = 2
    """An `if` tests the last stage, and would overlook the others."""
    HANDLED = 3
    """It is followed by `||` or a use of `$?`, is negated, or is the condition of a loop."""

    @property
    def is_tested(self) -> bool:
        """Whether the command deals with any exit code of the last stage."""
        return self in (Position.CONDITION, Position.HANDLED)


@dataclass(frozen=True)
class Surroundings:
    """What the commands around a pipeline do with its exit code and its output."""

    position: Position = Position.UNUSED
    is_piped: bool = False
    is_concurrent: bool = False
    """Whether others may be running too: background jobs, or the other stages of a pipeline around it."""
    is_awaited: bool = False
    """Whether a `wait` collects the background jobs here, which makes them part of the command."""
    is_captured: bool = False
    reader_may_stop: bool = False
    stderr_to: str | None = None


@dataclass(frozen=True)
class CheckedStage:
    stage: Stage
    around: Surroundings
    is_checked_inside: bool
    """Whether its exit code only repeats that of a command inside it, which has a check of its own."""


@dataclass(frozen=True)
class Script:
    """What bash is given to run."""

    text: str
    checks: tuple[tuple[CheckedStage, ...], ...] = ()
    """The stages of each checked pipeline, by the check's number."""


@lru_cache(maxsize=256)
def add_checks(command: str) -> Script:
    """Return a command with its checks. One that cannot be given any runs in bash's own strict mode."""
    try:
        body = parse(command)
    except ShellSyntaxError:
        return Script(_STRICT_MODE + command)
    if _is_one_program(body):
        return Script(command)
    planner = _Planner(command, set())
    planner.visit(body, Surroundings())
    if planner.handled_calls & planner.functions.keys():
        planner = _Planner(command, planner.handled_calls)
        planner.visit(body, Surroundings())
    text = _PRELUDE + _insert(command, planner.insertions)
    if len(text.encode()) > _MAX_SCRIPT_BYTES:
        return Script(_STRICT_MODE + command)
    return Script(text, tuple(planner.checks))


def _is_one_program(body: Body) -> bool:
    stages = [stage for pipeline in body.pipelines for stage in pipeline.stages]
    return len(stages) == 1 and not stages[0].bodies


def _insert(command: str, insertions: list[tuple[int, str]]) -> str:
    parts = []
    done = 0
    for offset, text in sorted(insertions, key=lambda insertion: insertion[0]):
        parts += [command[done:offset], text]
        done = offset
    return "".join(parts) + command[done:]


class _Planner:
    """Walks a command, and collects its checks and the text to insert for them."""

    def __init__(self, command: str, handled_calls: set[str]) -> None:
        self._command = command
        self._exports_functions = _EXPORTS_FUNCTIONS.search(command) is not None
        # A check puts a job in a subshell, which would change what `$!` and `kill %1` refer to.
        self._names_jobs = _NAMES_JOBS.search(command) is not None
        self._shell_stderr_to: str | None = None
        self.functions: dict[str, Stage] = {}
        self.handled_calls = handled_calls
        """The commands whose exit code is tested somewhere. A function among them handles its own failures."""
        self.checks: list[tuple[CheckedStage, ...]] = []
        self.insertions: list[tuple[int, str]] = []

    def visit(self, body: Body, outer: Surroundings) -> None:
        if not self._names_jobs and any(pipeline.stages[0].words == ["wait"] for pipeline in body.pipelines):
            outer = replace(outer, is_awaited=True, is_concurrent=True)
        for pipeline, position in self._positions(body, with_jobs=outer.is_awaited):
            around = replace(outer, position=_stronger(outer.position, position))
            stages = self._visit_stages(pipeline, around)
            if _needs_check(pipeline, around.position):
                self._add_check(pipeline, stages)

    def _positions(self, body: Body, *, with_jobs: bool) -> list[tuple[Pipeline, Position]]:
        """Pair each pipeline with its position, unless its PIPESTATUS is read. `with_jobs` adds background jobs."""
        found = []
        following = None
        is_handled = is_background = False
        for pipeline in reversed(body.pipelines):
            use = None
            if following:
                use = _READS_EXIT_CODE.match(self._command, following.start, following.end)
            if pipeline.followed_by in (";", "&"):
                is_background = pipeline.followed_by == "&"
                is_handled = use is not None
            is_handled = is_handled or pipeline.followed_by == "||"
            following = pipeline
            if (is_background and not with_jobs) or (use and use["every_stage"]):
                continue
            if is_handled or pipeline.negated or body.kind == "while":
                found.append((pipeline, Position.HANDLED))
            elif body.kind == "if":
                found.append((pipeline, Position.CONDITION))
            elif pipeline.followed_by == "&&":
                found.append((pipeline, Position.BEFORE_AND))
            else:
                found.append((pipeline, Position.UNUSED))
        return found[::-1]

    def _visit_stages(self, pipeline: Pipeline, around: Surroundings) -> tuple[CheckedStage, ...]:
        checked = []
        for stage in reversed(pipeline.stages):
            if stage.words == ["exec"] and stage.stderr_to:
                self._shell_stderr_to = stage.stderr_to
            if stage.words and around.position is not Position.UNUSED:
                self.handled_calls.add(stage.words[0])
            own = replace(around, stderr_to=stage.stderr_to or around.stderr_to or self._shell_stderr_to)
            self._visit_bodies(stage, replace(own, is_concurrent=own.is_concurrent or len(pipeline.stages) > 1))
            is_checked_inside = not around.position.is_tested and self._is_checked_inside(stage)
            checked.append(CheckedStage(stage, own, is_checked_inside))
            may_stop = around.reader_may_stop or _STOPS_READING.search(stage.text[:500]) is not None
            around = replace(around, is_piped=True, reader_may_stop=may_stop)
        return tuple(reversed(checked))

    def _visit_bodies(self, stage: Stage, around: Surroundings) -> None:
        if stage.function:
            # A check would not work in the other shell that runs an exported function.
            if self._exports_functions:
                return
            self.functions[stage.function] = stage
            position = Position.HANDLED if stage.function in self.handled_calls else Position.UNUSED
            around = replace(around, position=position, is_piped=True, is_concurrent=True)
        for body in stage.bodies:
            if body.kind == "substitution":
                self.visit(body, replace(around, is_piped=False, is_captured=True, reader_may_stop=False))
            elif body.kind == "process substitution":
                self.visit(body, replace(around, is_piped=True, is_concurrent=True))
            else:
                self.visit(body, around)

    def _is_checked_inside(self, stage: Stage) -> bool:
        if stage.words and stage.words[0] in self.functions and stage.words[0] not in self.handled_calls:
            stage = self.functions[stage.words[0]]
        if not stage.bodies or not all(map(_ASSIGNMENT.match, stage.words)):
            return False
        return not any(map(_sets_own_exit_code, stage.bodies))

    def _add_check(self, pipeline: Pipeline, stages: tuple[CheckedStage, ...]) -> None:
        count = len(stages)
        # After a compound command, PIPESTATUS describes the last pipeline inside it.
        codes = '"${PIPESTATUS[@]}"' if count > 1 else "$?"
        if stages[-1].around.position.is_tested:
            count -= 1
        # `&& :` keeps the check from tripping `set -e`, and closing stderr keeps it out of `set -x`.
        check = f'{{ __apx {len(self.checks)} {count} $? {codes} "$_" && : "$_"; }} 2>&-'
        self.insertions += [(pipeline.start, "{ "), (pipeline.end, f"; {check}; }}")]
        self.checks.append(stages)


def _stronger(first: Position, second: Position) -> Position:
    return Position(max(first.value, second.value))


def _needs_check(pipeline: Pipeline, position: Position) -> bool:
    if pipeline.negated:
        return False
    if len(pipeline.stages) > 1:
        return True
    stage = pipeline.stages[0]
    if stage.function or position.is_tested:
        return False
    if not stage.words:
        # `$(<file)` reads the file only if it has nothing else in it.
        return not stage.text.startswith("<")
    if position is Position.BEFORE_AND and stage.words[0] in _TESTS:
        return False
    return stage.words[0] not in _CANNOT_FAIL


def _sets_own_exit_code(body: Body) -> bool:
    for pipeline in body.pipelines:
        for stage in pipeline.stages:
            if stage.words[:1] in (["exit"], ["return"], ["exec"]) and stage.words[1:] not in ([], ["0"]):
                return True
            if stage.words[:1] == ["set"] or any(map(_sets_own_exit_code, stage.bodies)):
                return True
    return False

"""Jobs from a crontab, read as Vixie cron and cronie read it."""

import getpass
import pwd
import re
import shutil
import subprocess
from collections import deque
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from apx.errors import ApxError
from apx.importers.commands import as_under_cron, script_of
from apx.importers.job import NO_TIME_LIMIT, CannotImportError, Job
from apx.importers.records import read_text
from apx.importers.schedules import set_vixie_cron, set_zone
from apx.schedule.durations import format_duration
from apx.spec.limits import MAX_COMMAND_SIZE
from apx.system.shell import syntax
from apx.system.text import one_line

TITLE = "your crontab"

_VARIABLE = re.compile(r"""(["']?)([^\s"'=*@#]+)\1[ \t]*=[ \t]*(.*)""")
_JOB = re.compile(r"-?(@\w+|[0-9*~]\S*(?:\s+\S+){4})\s+(\S.*)")
_LEGEND = re.compile(r"\bdom\s+mon\b|\b(?:min|minute)\W+(?:\(.*\)\W*)?hour\b|^[\W_]*$|^[|*.]|^[│┌└]", re.IGNORECASE)
_UP_TO_PERCENT = re.compile(r"(?:[^\\%]|\\.?)*+")
_CRON_SETTINGS = {
    "MAILTO": "a failure alerts you, and the output is in the run's transcript",
    "MAILFROM": "apx sends no mail",
    "CONTENT_TYPE": "apx sends no mail",
    "CONTENT_TRANSFER_ENCODING": "apx sends no mail",
    "RANDOM_DELAY": "it starts on the minute",
}
_PREPARATIONS = {"cd", "test", "[", "command", "sleep", "export", "source", "."}
_FILE_NAME = re.compile(r"[\w.+@-]+")
_NOT_THE_PROGRAM = re.compile(
    r"(?:ba|z|da)?sh|python[0-9.]*|php|node|perl|ruby"
    r"|env|nice|ionice|nohup|flock|timeout|sudo|exec|chronic|-.*|[0-9]+\w?|.*\.lock|run|uv"
)
_MAX_NAME_LENGTH = 80
_MAX_COMMENT_LINES = 40
_MAX_COMMENT_LENGTH = 2000


def read_jobs(path: Path | None) -> Iterator[Job]:
    if path is None:
        yield from _jobs_in(_own_crontab(), "crontab", is_system=False)
        return
    files = [path]
    if path.is_dir():
        # As cron does, pass over backups and hidden files.
        files = [file for file in sorted(path.iterdir()) if re.fullmatch(r"[\w-]+", file.name) and file.is_file()]
    for file in files:
        text, whole_path = read_text(file), file.absolute()
        is_system = whole_path.parent.name == "cron.d" or whole_path.match("etc/crontab") or _names_users(text)
        yield from _jobs_in(text, str(file), is_system=is_system)


def _own_crontab() -> str:
    if not shutil.which("crontab"):
        return ""
    try:
        listed = subprocess.run(["crontab", "-l"], capture_output=True, encoding="utf-8", timeout=10, check=False)
    except (subprocess.TimeoutExpired, UnicodeDecodeError):
        raise ApxError("`crontab -l` gave no UTF-8 text. Save the crontab to a file, and import that.") from None
    if listed.returncode and "no crontab" not in listed.stderr.lower():
        raise ApxError(f"`crontab -l` failed: {one_line(listed.stderr, 300)}")
    return listed.stdout


def _names_users(text: str) -> bool:
    """Tell a copy of a system crontab by its sixth fields, which all name users and not programs."""
    jobs = [_JOB.fullmatch(line.strip()) for line in text.splitlines()]
    commands = [job[2].split() for job in jobs if job]
    users = {"root", "www-data", *(user.pw_name for user in pwd.getpwall() if not shutil.which(user.pw_name))}
    return all(len(words) > 1 and words[0] in users for words in commands)


def _jobs_in(text: str, file: str, *, is_system: bool) -> Iterator[Job]:
    variables: dict[str, str] = {}
    comments: deque[str] = deque(maxlen=_MAX_COMMENT_LINES)
    for number, written in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = written.strip()
        if line.startswith("#"):
            comments.append(one_line(line.strip("#"), _MAX_COMMENT_LENGTH))
            continue
        variable = _VARIABLE.fullmatch(line)
        if variable:
            variables[variable[2]] = _unquoted(variable[3])
        elif line:
            job = Job(f"line {number}", f"{file}:{number}")
            with job.translation():
                _translate(job, line, variables, list(comments), is_system=is_system)
            yield job
        comments.clear()


def _translate(job: Job, line: str, variables: dict[str, str], comments: list[str], *, is_system: bool) -> None:
    if len(line) > MAX_COMMAND_SIZE:
        raise CannotImportError(f"This line is too long: the limit is {MAX_COMMAND_SIZE // 1024} KiB.")
    match = _JOB.fullmatch(line)
    if not match:
        raise CannotImportError("This is neither a variable, nor five fields of time and a command.")
    when, command = match.groups()
    if is_system:
        command = _without_user(job, command)
    command, stdin = _split_at_percent(command)
    _set_name(job, comments, command)
    if when.lower() == "@reboot":
        raise CannotImportError("apx has no equal of `@reboot`. Leave it in cron.")
    set_vixie_cron(job, when)
    set_zone(job, variables.get("CRON_TZ", ""))
    if variables.get("CRON_TZ"):
        job.note("Its times are in CRON_TZ. Debian's and Ubuntu's cron ignore that, and use the machine's zone.")
    if "\xa0" in command:
        job.note("Its command has a no-break space, as pasted text may. A shell does not read that as a space.")
    if stdin is not None:
        _require_whole(command)
        job.note("Cron ended the command at its first bare `%`, and gave it the rest as input. That is kept.")
    for name, reason in _CRON_SETTINGS.items():
        if variables.get(name):
            job.drop(name, reason)
    passed_on = {name: value for name, value in variables.items() if name not in (*_CRON_SETTINGS, "CRON_TZ", "SHELL")}
    exports = job.set_variables(passed_on)
    command = as_under_cron(job, command, shell=variables.get("SHELL") or "sh", stdin=stdin)
    job.keys |= {"action": "shell", "command": script_of("cd ~", *exports, command)}
    job.keys |= {"timeout": format_duration(NO_TIME_LIMIT)}
    _set_catch_up(job, when)
    job.note("A failure alerts you, in place of cron's mail. A run may last a day, and two never overlap.")


def _set_catch_up(job: Job, when: str) -> None:
    """Allow a slot to be as late as cron does after a sleep: three hours for a fixed time, else five minutes."""
    if when.startswith("@") and when.lower() != "@midnight":
        job.note(f"`{when}` names no time, so a slot that passes while the machine is off runs once it is back.")
    elif any(field.startswith("*") for field in when.split()[:2]):
        job.keys["catch_up"] = "5m"
    else:
        job.keys["catch_up"] = "3h"
        job.note("A slot is dropped once it is three hours late, as in cron. Remove `catch_up` to run it however late.")


def _unquoted(value: str) -> str:
    if len(value) >= 2 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1]
    return value


def _without_user(job: Job, text: str) -> str:
    user, *command = text.split(maxsplit=1)
    if not command:
        raise CannotImportError("It names a user, and no command.")
    if user != getpass.getuser():
        job.note(f"It ran as {one_line(user)}, and now runs as whoever runs apx.")
    return command[0]


def _split_at_percent(text: str) -> tuple[str, str | None]:
    """Return the command and its input, in which each further bare `%` is a line break."""
    parts = []
    position = 0
    while position <= len(text):
        match = _UP_TO_PERCENT.match(text, position)
        assert match
        parts.append(match[0].replace("\\%", "%"))
        position = match.end() + 1
    if len(parts) == 1:
        return parts[0], None
    stdin = "\n".join(parts[1:])
    if stdin and not stdin.endswith("\n"):
        stdin += "\n"
    return parts[0], stdin


def _require_whole(command: str) -> None:
    try:
        syntax.parse(command)
    except syntax.ShellSyntaxError:
        raise CannotImportError(
            "Cron cuts this command short at its first `%`, so it never ran. Write each as `\\%`, and import again."
        ) from None


def _set_name(job: Job, comments: list[str], command: str) -> None:
    """Name a job after the comment above it, or else after its program."""
    while comments and not re.search(r"[^\W_]", comments[-1]):
        comments = comments[:-1]
    nearest_first = list(takewhile(_is_prose, reversed(comments)))
    own = [job.credentials.masked(line.strip("-= ")) for line in reversed(nearest_first)]
    if own and len(own[0]) <= _MAX_NAME_LENGTH:
        job.name = own.pop(0)
    else:
        job.name = _program_of(job.credentials.masked(command)) or job.name
    job.keys["description"] = " ".join(own)


def _is_prose(comment: str) -> bool:
    is_disabled_job = re.match(r"@\w+\s|(?:[0-9*][0-9*,/-]*\s+){3}", comment)
    return not is_disabled_job and not _VARIABLE.fullmatch(comment) and not _LEGEND.search(comment)


def _program_of(command: str) -> str:
    for part in re.split(r"&&|\|\||;", command):
        names = [word.strip("'\"(){}").rpartition("/")[2] for word in part.split() if "=" not in word]
        if names and names[0] in _PREPARATIONS:
            continue
        for name in names:
            if _FILE_NAME.fullmatch(name) and not _NOT_THE_PROGRAM.fullmatch(name):
                return one_line(re.sub(r"\.(sh|py|php|js|pl|rb)$", "", name), _MAX_NAME_LENGTH)
    return ""

"""Keeping the meaning of a command that another tool gave to `sh`."""

import re
import shlex

from apx.importers.job import Job

# Here apx's bash would stop at a failure that `sh` went past, or would read the text in another way.
_DIFFERS_UNDER_APX = re.compile(
    r"[;\n`]|\$\((?!date\b|hostname\b)|(?<!\|)\|(?!\|).*(?:&&|\|\|)|(?<![&<>])&(?![&>])"
    r"|\becho\b.*(?:\\| -e)|\{[^\s{}]*(?:,|\.\.)"
)
_TRAILING_AMPERSAND = re.compile(r"(?<![&\\])&\s*$")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#.*""")
_BACKGROUND = re.compile(r"(?<![&<>|])&(?![&>])")
_MAY_START_A_SERVER = re.compile(r"\|\||\b(?:nohup|setsid|pgrep|pidof|flock)\b")


def as_under_cron(job: Job, command: str, *, shell: str, stdin: str | None) -> str:
    """Return a command that does what it did under cron, which never ends a job that is left in the background."""
    unquoted = _QUOTED.sub("_", command)
    if _TRAILING_AMPERSAND.search(unquoted) and _MAY_START_A_SERVER.search(unquoted):
        job.note("It goes on in the background, so no failure of it is seen. If it is no server, remove its last `&`.")
        return f"{_in_shell(job, job.as_command(command), shell, stdin)} >/dev/null 2>&1"
    if _BACKGROUND.search(_TRAILING_AMPERSAND.sub("", unquoted)):
        job.note("It has jobs in the background. `cat` waits for their output, as cron did.")
        return f"{_in_shell(job, job.as_command(command), shell, stdin)} 2>&1 | cat"
    return as_under_sh(job, command, shell=shell, stdin=stdin)


def as_under_sh(job: Job, command: str, *, shell: str = "sh", stdin: str | None = None) -> str:
    """Return a command that does under apx what it did under `shell`. It is left bare where that is the same."""
    if _TRAILING_AMPERSAND.search(command):
        job.note("Its last `&` is dropped, so that apx waits for it, and sees its output and whether it fails.")
    command = job.as_command(_TRAILING_AMPERSAND.sub("", command).strip())
    if stdin is not None:
        return _in_shell(job, command, shell, stdin)
    if shell.rpartition("/")[2] in ("sh", "bash", "dash") and not _DIFFERS_UNDER_APX.search(command):
        return command
    job.note("Its command is kept inside `-c '…'`, so that it goes on past a failure, as it did. Only its end counts.")
    return _in_shell(job, command, shell, None)


def _in_shell(job: Job, command: str, shell: str, stdin: str | None) -> str:
    if shell.rpartition("/")[2] == "sh" and "&>" in command:
        shell = "bash"
    line = f"{shlex.quote(shell)} -c {shlex.quote(command)}"
    if stdin is None:
        return line
    return f"{print_command(job, stdin)} | {line}"


def print_command(job: Job, text: str) -> str:
    """Return a command that prints this text."""
    if text.endswith("\n"):
        return job.as_command(shlex.join(["printf", "%s\\n", *text[:-1].split("\n")]))
    return job.as_command(shlex.join(["printf", "%s", text]))


def change_folder(folder: str) -> str:
    if folder == "~" or folder.startswith("~/"):
        rest = folder[2:]
        return f"cd ~/{shlex.quote(rest)}" if rest else "cd ~"
    return f"cd {shlex.quote(folder)}"


def script_of(*lines: str) -> str:
    """Join lines into one command, leaving out the empty ones."""
    kept = [line for line in lines if line]
    script = "\n".join(kept)
    if len(kept) > 1:
        script += "\n"
    return script

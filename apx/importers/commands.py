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


def as_under_sh(job: Job, command: str, *, shell: str = "sh", stdin: str | None = None) -> str:
    """Return a command that does under apx what it did under `shell`. It is left bare where that is the same."""
    # apx waits for a command, and would end one that was left in the background.
    command = job.as_command(_TRAILING_AMPERSAND.sub("", command).strip())
    name = shell.rpartition("/")[2]
    if name == "sh" and "&>" in command:
        shell = "bash"
    if stdin is not None:
        return f"{print_command(job, stdin)} | {shlex.quote(shell)} -c {shlex.quote(command)}"
    if name in ("sh", "bash", "dash") and not _DIFFERS_UNDER_APX.search(command):
        return command
    job.note("Its command is kept inside `-c '…'`, so that it goes on past a failure, as it did. Only its end counts.")
    return f"{shlex.quote(shell)} -c {shlex.quote(command)}"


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

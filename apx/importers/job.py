"""Another tool's job, as it is translated into a routine's keys."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from apx.importers.credentials import Credentials
from apx.spec.limits import MAX_COMMAND_SIZE, MAX_FILE_SIZE
from apx.spec.mistakes import unexpanded_variable
from apx.system.clock import DAY

NO_TIME_LIMIT = DAY
"""The `timeout` of a job that had none."""

_MAX_VARIABLES = 200
_SILENCE = re.compile(r"\[SILENT\]|\b(?:NO_REPLY|HEARTBEAT_OK)\b")


class CannotImportError(Exception):
    """A job cannot become a routine. The message says why."""


class WantedModel(NamedTuple):
    provider: str = ""
    name: str = ""
    base_url: str = ""
    effort: str = ""


class WantedChannel(NamedTuple):
    type: str
    chat: str = ""
    thread: str = ""


@dataclass
class Job:
    """A job of another tool's. Its importer fills in `keys`, and the writer turns those into a file."""

    name: str
    place: str
    """Where it was read, such as a file and a line."""
    source_id: str = ""
    """The tool's own id for it, if the tool has any."""
    keys: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """How the routine differs from the job, and what was dropped."""
    refusal: str = ""
    """Why it cannot be imported, if it cannot."""
    credentials: Credentials = field(default_factory=Credentials)
    interval_start: int | None = None
    """A past slot of its interval, from which the routine is to count."""
    uses_machine_zone: bool = False
    model: WantedModel = field(default_factory=WantedModel)
    channel: WantedChannel | None = None
    agent: str = ""
    follows: "Job | None" = None
    skills: dict[str, Path] = field(default_factory=dict)
    """The folder of each skill that it loads, by name."""

    @contextmanager
    def translation(self) -> Iterator[None]:
        """Keep one job's error as its refusal, so that the other jobs are still imported."""
        try:
            yield
        except CannotImportError as error:
            self.refusal = str(error)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def drop(self, setting: str, reason: str = "apx has no equal") -> None:
        self.note(f"`{setting}` is dropped: {reason}.")

    def set_prompt(self, prompt: str) -> None:
        if not prompt.strip():
            raise CannotImportError("It has no prompt.")
        self.keys["prompt"] = _SILENCE.sub("SKIP", self.as_prose(prompt))
        self.note("Its agent can read the project and nothing more, until you grant it `tools`. It has no shell.")

    def set_message(self, text: str) -> None:
        if not text.strip():
            raise CannotImportError("It has no text to send.")
        self.keys |= {"action": "message", "text": self.as_prose(text)}

    def send_output_of(self, command: str) -> None:
        self.keys |= {"action": "message", "pre": command, "call": "output", "text": "{{pre_output}}"}
        self.note("Its command is a `pre`, which gets two minutes.")

    def as_prose(self, text: str) -> str:
        safe = self.credentials.extract_from_text(_within_limit(text))
        if safe != text:
            self.note("A credential in its text is now a secret. Only commands can use one: name it under `env`.")
        return safe.replace("\r\n", "\n")

    def as_command(self, command: str) -> str:
        """Return shell text in which each credential is a variable, and set that variable from a secret."""
        if len(command) > MAX_COMMAND_SIZE:
            raise CannotImportError(f"Its command is too long: the limit is {MAX_COMMAND_SIZE // 1024} KiB.")
        return self.credentials.extract_from_command(command, self.keys.setdefault("env", {}))

    def set_variables(self, variables: dict[str, str]) -> list[str]:
        """Put variables under `env`, and return the lines that set those which `env` would refuse."""
        if len(variables) > _MAX_VARIABLES:
            raise CannotImportError(f"It has too many variables: the limit is {_MAX_VARIABLES}.")
        lines = []
        for name, value in variables.items():
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                self.drop(name, "it cannot name a variable")
                continue
            safe = self.credentials.extract_from_variable(name, _within_limit(value))
            if unexpanded_variable(name, safe):
                quoted = value.replace("'", "'\\''")
                lines.append(self.as_command(f"export {name}='{quoted}'"))
                self.note(
                    f"The `$` in {name} was never expanded, and still is not. Put it in double quotes if it should be."
                )
            else:
                self.keys.setdefault("env", {})[name] = safe
        return lines

    def note_it_was_silent(self) -> None:
        self.note("Its answers were sent nowhere. Now each is a notice, unless the agent answers SKIP.")


def _within_limit(text: str) -> str:
    if len(text) > MAX_FILE_SIZE:
        raise CannotImportError(f"It is too long: a routine's file can be {MAX_FILE_SIZE // 1024} KiB at most.")
    return text

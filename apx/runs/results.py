"""The values that pass between the stages of a run."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from apx.ledger.runs import Outcome
from apx.notices.format.parts import File
from apx.system.output import clip

NOTHING_TO_SAY = "(nothing to say)"
_MAX_EXCERPT_BYTES = 3000


@dataclass(frozen=True)
class PreResult:
    """The result of `pre`, or of a webhook's body in its place. The defaults stand for a routine with neither."""

    output: str = ""
    """The redacted, trimmed stdout, plus stderr when the exit code is not 0."""
    exit_code: int | None = 0
    """The exit code is None after a timeout."""
    printed: bool = False
    """Whether there was anything on stdout."""
    digest: str = ""
    """The hash of the whole output, before any truncation."""
    broken: str | None = None
    """Why the output cannot be trusted, if it cannot."""
    complaint: str = ""
    """What it wrote to stderr, if it exited 0 with nothing on stdout."""
    is_garbled: bool = False
    """Whether the output has bytes that are not UTF-8."""
    new_items: tuple[tuple[str, str], ...] = ()
    """With `call: new`, the scope and the key of each item in the output."""
    later_items: int = 0
    """How many more new items there are, which do not fit in this run."""
    changes: str | None = None
    """The difference from the output last handled, if the action is to be given it."""
    is_first_look: bool = False
    """Whether there was no earlier output to compare this one with."""
    seen: str | None = None
    """The whole output, to compare the next one with once this one is handled."""
    problem: str | None = None
    """Why a part of a source could not be read. The run fails with it, after handling the rest."""
    postponed: str | None = None
    """Why a source cannot be read yet, which closes any gate."""

    @property
    def happened(self) -> bool:
        return bool(self.digest)

    @property
    def variables(self) -> dict[str, str]:
        """The environment variables for later commands. A timeout has the exit code that `timeout(1)` gives it."""
        exit_code = 124 if self.exit_code is None else self.exit_code
        variables = {"APX_PRE_OUTPUT": self.output, "APX_PRE_EXIT": str(exit_code)}
        if self.changes is not None:
            variables["APX_CHANGES"] = self.changes
        return variables


@dataclass(frozen=True)
class Result:
    """How an action, or a whole run, ended."""

    outcome: Outcome
    output: str = ""
    """The answer, the message or the command's output. With `NOTIFIED`, it is the notice's text."""
    error: str | None = None
    markdown: bool = False
    """Whether the notice is a model's writing, to be shown with its formatting."""
    alerts: bool = True
    """Whether a failure may raise an alert. It may not if the owner has been alerted to it already."""
    can_retry: bool = True
    """Whether another attempt could end differently. It cannot once a limit on tokens is reached."""
    on_record: Callable[[], None] | None = None
    """Ledger writes that belong in the same transaction as this result."""
    files: tuple[File, ...] = ()
    """The files that go with the notice."""

    def also_record(self, record: Callable[[], None]) -> "Result":
        """Return this result with `record` added to the writes of its transaction."""

        def on_record() -> None:
            if self.on_record:
                self.on_record()
            record()

        return replace(self, on_record=on_record)


def excerpt(output: str) -> str:
    """Shorten a command's output to what a response in a chat shows."""
    return clip(output.strip(), _MAX_EXCERPT_BYTES)


def failed(error: str, output: str = "") -> Result:
    return Result(Outcome.FAILED, output, error)

"""What passes between the stages of a run."""

from collections.abc import Callable
from dataclasses import dataclass

from apx.ledger.runs import Outcome

NOTHING_TO_SAY = "(nothing to say)"


@dataclass(frozen=True)
class Pre:
    """What `pre`, or a webhook's body in its place, gave. The defaults stand for a routine with neither."""

    output: str = ""
    """Masked and trimmed: stdout, plus stderr when the exit code is not 0."""
    exit_code: int | None = 0
    """None after a timeout."""
    printed: bool = False
    """Whether there was anything on stdout."""
    digest: str = ""
    """Of the whole output, before any cut."""
    broken: str | None = None
    """Why its output cannot be trusted."""

    @property
    def happened(self) -> bool:
        return bool(self.digest)

    @property
    def variables(self) -> dict[str, str]:
        """For the commands that come after it. A timeout has the code that `timeout(1)` gives it."""
        return {"APX_PRE_OUTPUT": self.output, "APX_PRE_EXIT": str(124 if self.exit_code is None else self.exit_code)}


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    output: str = ""
    """The answer, the message or the command's output. With `NOTIFIED`, it is the notice's text."""
    error: str | None = None
    markdown: bool = False
    """Whether the notice is a model's writing, to be shown with its formatting."""
    alerts: bool = True
    """False for a failure that the owner has been alerted to already."""
    on_record: Callable[[], None] | None = None
    """Ledger writes that belong in the same transaction as this result."""


def failed(error: str, output: str = "") -> Result:
    return Result(Outcome.FAILED, output, error)

"""How setup talks with the owner, and what its steps share."""

from collections.abc import Callable, Sequence
from typing import Protocol

from apx.errors import ApxError
from apx.upkeep.setup import entries
from apx.upkeep.setup.entries import Entry
from apx.workspace import Workspace


class Dialogue(Protocol):
    def heading(self, text: str) -> None: ...

    def tell(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def ask(self, question: str, default: str | None = None, *, hidden: bool = False) -> str:
        """The answer, trimmed. Without a default, it is not empty."""

    def confirm(self, question: str, default: bool = True) -> bool: ...

    def choose(self, question: str, options: Sequence[str]) -> int:
        """An index. The first is the default."""


def try_and_save(workspace: Workspace, entry: Entry, talk: Dialogue) -> None:
    """One that does not work raises ApxError, and changes nothing."""
    is_model = entry.section == "models"
    talk.tell("Asking the model for one word…" if is_model else "Sending a test message…")
    caution = entries.try_out(workspace, entry)
    secret = entries.save(workspace, entry)
    kept = f", with its {'key' if is_model else 'credential'} in secret://{secret}" if secret else ""
    talk.tell(f"{'It answered' if is_model else 'Sent'}. Saved as `{entry.name}`{kept}.")
    if caution:
        talk.warn(caution)


def insist(talk: Dialogue, attempt: Callable[[], None]) -> None:
    """Until it works, or the owner gives up."""
    while True:
        try:
            attempt()
        except ApxError as error:
            talk.warn(str(error))
            if talk.confirm("Nothing was changed. Try again?"):
                continue
        return

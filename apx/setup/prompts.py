"""The interface through which setup prompts the owner, and the functions that its steps share."""

from collections.abc import Callable, Sequence
from typing import Protocol

from apx.errors import ApxError
from apx.ledger import notices
from apx.notices.early_notices import describe_early_notices
from apx.setup import config_edits
from apx.setup.config_edits import ConfigEntry
from apx.workspace import Workspace


class Prompter(Protocol):
    def heading(self, text: str) -> None: ...

    def tell(self, text: str) -> None: ...

    def warn(self, text: str) -> None: ...

    def ask(self, question: str, default: str | None = None, *, hidden: bool = False) -> str:
        """Ask a question, and return the trimmed answer. Without a default, the answer is never empty."""

    def confirm(self, question: str, default: bool = True) -> bool: ...

    def choose(self, question: str, options: Sequence[str]) -> int:
        """Return the index of the option that the owner picks. The first is the default."""


def check_and_save(workspace: Workspace, entry: ConfigEntry, prompter: Prompter) -> None:
    """Test an entry, and save it. One that does not work raises ApxError, and changes nothing."""
    if entry.section == "models":
        progress, success, noun = "Asking the model to call a tool…", "It answered", "key"
    else:
        progress, success, noun = "Sending a test message…", "Sent", "credential"
    prompter.tell(progress)
    warning = config_edits.check_entry(workspace, entry)
    if entry.channel_type:
        confirm_arrival(entry.channel_type, warning, prompter)
    secret = config_edits.save(workspace, entry)
    message = f"{success}. Saved as `{entry.name}`"
    if secret:
        message += f", with its {noun} in secret://{secret}"
    prompter.tell(f"{message}.")
    if warning:
        prompter.warn(warning)
    if entry.channel_type:
        early = notices.made_without_channel(workspace.ledger, after_id=0)
        if early:
            prompter.tell(describe_early_notices(len(early)))


def confirm_arrival(channel_type: str, warning: str | None, prompter: Prompter) -> None:
    """Ask whether a test message arrived, where the service may accept one and then drop it. Raise ApxError if not."""
    if channel_type != "whatsapp" or prompter.confirm("Did it arrive on your phone?"):
        return
    advice = warning or "Check your number, and that the template is approved."
    raise ApxError(f"WhatsApp accepted the message, but did not deliver it. {advice}")


def retry_until_ok(prompter: Prompter, attempt: Callable[[], None]) -> None:
    """Repeat an attempt until it works or the owner gives up."""
    while True:
        try:
            attempt()
            return
        except ApxError as error:
            prompter.warn(str(error))
            if not prompter.confirm("Nothing was changed. Try again?"):
                return

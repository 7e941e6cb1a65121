"""What one parse may cost."""

from apx.errors import ApxError

# Only a page with no more text than this is taken for an error page.
MAX_ERROR_PAGE_LENGTH = 1500
MAX_MEMORY = 512 * 2**20
MAX_TEXT_LENGTH = 5 * 2**20


class LimitError(ApxError):
    """The input is past a limit, so trying again will not help."""


def max_seconds(parser: str) -> int:
    """Return how much processor time a parser may use. The one for HTML is written in C, and needs little."""
    return 5 if parser in ("page", "linked_text") else 20


def check_text_length(length: int) -> None:
    if length > MAX_TEXT_LENGTH:
        raise LimitError(f"It has too much text: the limit is {MAX_TEXT_LENGTH // 2**20} MiB.")

"""`page`: the text of a web page."""

from apx.errors import ApxError
from apx.parsers.error_titles import is_error_title
from apx.parsers.limits import MAX_ERROR_PAGE_LENGTH
from apx.runs.context import RunContext
from apx.runs.sources import Reading
from apx.runs.sources.download import Download
from apx.runs.sources.fetch import PostponedError, fetch_all
from apx.system.text import one_line


async def read(run: RunContext) -> Reading:
    assert run.spec.page
    check = None if run.spec.select else _require_same_page
    (answer,) = await fetch_all(run, [run.spec.page], "page", check, select=run.spec.select)
    if isinstance(answer, PostponedError):
        return Reading(postponed=str(answer))
    if isinstance(answer, ApxError):
        raise answer
    return Reading(text=answer)


def _require_same_page(answer: Download, old: str, new: str) -> None:
    if "html" not in answer.media_type:
        return
    stand_in = _words_in_place_of_page(old, new) or _error_in_place_of_content(old, new)
    if stand_in:
        raise ApxError(
            f"In place of the usual page, the server sent “{one_line(stand_in)}”. "
            "If that is the one to watch, set `select: body`."
        )


def _words_in_place_of_page(old: str, new: str) -> str | None:
    """Find a few words that stand for a whole page, which is what an error looks like in any language."""
    # A list that has emptied keeps its heading and its menus.
    old_lines, new_lines = old.split("\n"), new.split("\n")
    kept = set(old_lines).intersection(new_lines)
    if _is_much_shorter(new, old) and old_lines[0] != new_lines[0] and len(kept) < len(new_lines) / 2:
        return new
    return None


def _error_in_place_of_content(old: str, new: str) -> str | None:
    """Find an error that has replaced much more text, while the site's template around it stays."""
    added, removed = _lines_only_in(new, old), _lines_only_in(old, new)
    if _is_much_shorter("\n".join(added), "\n".join(removed)) and any(map(is_error_title, added)):
        return "\n".join(added)
    return None


def _lines_only_in(text: str, other: str) -> list[str]:
    others = set(other.split("\n"))
    return [line for line in text.split("\n") if line not in others]


def _is_much_shorter(new: str, old: str) -> bool:
    return len(new) <= min(MAX_ERROR_PAGE_LENGTH, len(old) / 3)

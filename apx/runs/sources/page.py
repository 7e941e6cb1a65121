"""`page`: the text of a web page."""

from apx.errors import ApxError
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
    """Refuse a few words that stand in place of a whole page, which is what an error looks like in any language."""
    if "html" not in answer.media_type or len(new) > min(MAX_ERROR_PAGE_LENGTH, len(old) / 3):
        return
    # A list that has emptied keeps its heading and its menus.
    old_lines, new_lines = old.split("\n"), new.split("\n")
    kept = set(old_lines).intersection(new_lines)
    if old_lines[0] != new_lines[0] and len(kept) < len(new_lines) / 2:
        raise ApxError(
            f"In place of the usual page, the server sent “{one_line(new)}”. "
            "If that is the one to watch, set `select: body`."
        )

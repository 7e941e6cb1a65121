"""The text of a PDF file."""

import io
import re
import textwrap
import unicodedata

import pypdf
from pypdf.errors import FileNotDecryptedError, LimitReachedError
from pypdf.generic import DictionaryObject

from apx.errors import ApxError
from apx.parsers.limits import LimitError, check_text_length

MAX_PAGES = 1000
# pypdf takes about a second for each MiB of drawing instructions.
MAX_PAGE_BYTES = 8 * 2**20
# Laying a page out doubles the time that it takes.
_MAX_LAID_OUT_PAGES = 50
_LIGATURE = re.compile("[\ufb00-\ufb06]")


def parse(content: bytes) -> str:
    try:
        texts = _page_texts(pypdf.PdfReader(io.BytesIO(content)))
    except FileNotDecryptedError:
        raise ApxError("It needs a password.") from None
    except LimitReachedError as error:
        raise LimitError(f"It unpacks to too much. {error}") from None
    if not any(texts):
        raise ApxError("It has no text. It may be a scan, which needs OCR first.")
    return "\n\n".join(f"[Page {number}]\n{text or '(no text)'}" for number, text in enumerate(texts, 1))


def _page_texts(reader: pypdf.PdfReader) -> list[str]:
    if len(reader.pages) > MAX_PAGES:
        raise LimitError(f"It has too many pages: the limit is {MAX_PAGES:,}.")
    texts: list[str] = []
    length = 0
    for page in reader.pages:
        contents = page.get_contents()
        if contents is not None and len(contents.get_data()) > MAX_PAGE_BYTES:
            raise LimitError(f"It unpacks to too much: the limit is {MAX_PAGE_BYTES // 2**20} MiB a page.")
        text = page.extract_text().strip()
        if text and len(texts) < _MAX_LAID_OUT_PAGES:
            text = _laid_out(page, text)
        text = _LIGATURE.sub(lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
        texts.append("\n".join([text, *_filled_fields(page)]).strip("\n"))
        length += len(texts[-1])
        check_text_length(length)
    return texts


def _laid_out(page: pypdf.PageObject, drawn: str) -> str:
    """Return the text as it is placed, since the order in which it is drawn may part an amount from its label."""
    placed = page.extract_text(extraction_mode="layout", layout_mode_space_vertically=False)
    # This mode leaves out some text, such as what is rotated.
    if len("".join(placed.split())) < len("".join(drawn.split())):
        return drawn
    return textwrap.dedent(placed).rstrip()


def _filled_fields(page: pypdf.PageObject) -> list[str]:
    """List what has been entered in a page's form, which is not part of its text."""
    lines = []
    for reference in page.annotations or ():
        field = reference.get_object()
        if not isinstance(field, DictionaryObject) or field.get("/Subtype") != "/Widget":
            continue
        value = field.get_inherited("/V")
        if isinstance(value, str | list) and value:
            name = field.get_inherited("/TU") or field.get_inherited("/T", "")
            lines.append(f"[Field {name}] {str(value).removeprefix('/')}")
    return list(dict.fromkeys(lines))

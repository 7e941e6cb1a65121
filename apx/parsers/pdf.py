"""The text of a PDF file."""

import io

import pypdf
from pypdf.errors import FileNotDecryptedError, LimitReachedError

from apx.errors import ApxError
from apx.parsers.limits import LimitError, check_text_length

MAX_PAGES = 1000
# pypdf takes about a second for each MiB of drawing instructions.
MAX_PAGE_BYTES = 8 * 2**20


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
    texts = []
    length = 0
    for page in reader.pages:
        contents = page.get_contents()
        if contents is not None and len(contents.get_data()) > MAX_PAGE_BYTES:
            raise LimitError(f"It unpacks to too much: the limit is {MAX_PAGE_BYTES // 2**20} MiB a page.")
        texts.append(page.extract_text().strip())
        length += len(texts[-1])
        check_text_length(length)
    return texts

"""The parser process. A request is a line of JSON and then the content, and its reply is a line of JSON."""

import contextlib
import json
import logging
import resource
import signal
import sys
from importlib import import_module
from typing import Any

from apx.errors import ApxError
from apx.parsers.limits import MAX_MEMORY, LimitError, max_seconds


def main() -> None:
    # macOS refuses this limit, which leaves the one on time.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    logging.disable()
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin.buffer:
        request = json.loads(line)
        content = sys.stdin.buffer.read(request["size"])
        # The signal's default action ends the process, even inside a library's C code.
        signal.setitimer(signal.ITIMER_PROF, max_seconds(request["parser"]))
        reply = _answer(request["parser"], content, request["options"])
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(reply), file=replies, flush=True)


def _answer(parser: str, content: bytes, options: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"result": import_module(f"apx.parsers.{parser}").parse(content, **options)}
    except LimitError as error:
        return {"limit": str(error)}
    except MemoryError:
        return {"limit": f"Reading it takes too much memory: the limit is {MAX_MEMORY // 2**20} MiB."}
    except ApxError as error:
        return {"error": str(error)}
    except Exception as error:
        return {"error": f"It is damaged: {str(error)[:200].rstrip('.') or type(error).__name__}."}


if __name__ == "__main__":
    main()

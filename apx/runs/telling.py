"""What `watch` and `team` share: each has a prompt of apx's own, and marks what it has told."""

from collections.abc import Callable
from dataclasses import replace

from apx.runs.results import Result
from apx.spec.routine import Routine


def guided(prompt: str, spec: Routine) -> str:
    return f"{prompt}\n\nThe owner's guidance:\n{spec.prompt}" if spec.prompt else prompt


def marking(result: Result, mark: Callable[[], None]) -> Result:
    """The result, with `mark` added to what is written in its transaction."""

    def on_record() -> None:
        if result.on_record:
            result.on_record()
        mark()

    return replace(result, on_record=on_record)

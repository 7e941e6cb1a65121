"""What `watch` and `team` share: each has a prompt of apx's own, and marks what it has told."""

from collections.abc import Callable
from dataclasses import replace

from apx.runs.results import Result
from apx.spec.routine import Routine


def guided(prompt: str, spec: Routine) -> str:
    """Append the routine's own prompt, if it has one, to a built-in prompt."""
    if not spec.prompt:
        return prompt
    return f"{prompt}\n\nThe owner's guidance:\n{spec.prompt}"


def marking(result: Result, record: Callable[[], None]) -> Result:
    """Return the result with `record` added to the writes of its transaction."""

    def on_record() -> None:
        if result.on_record:
            result.on_record()
        record()

    return replace(result, on_record=on_record)

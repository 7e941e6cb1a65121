"""Values in a routine file that are valid, but do not do what their writer means.

These are refused when a file is read, and not by the model, so that a routine that is stored with one still opens.
"""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from apx.errors import ApxError, Problem
from apx.spec.documents import Document
from apx.spec.placeholders import PLACEHOLDERS, check_placeholder_count

_IN_BRACES = re.compile(r"\{\{\s*([\w .-]{1,40}?)\s*\}\}")
# Each cron field's name, how many values it has, and how to write a longer interval.
_CRON_FIELDS = (("minute", 60, "m"), ("hour", 24, "h"), ("day", 31, "d"))
_CRON_STEP = re.compile(r"/([0-9]{1,2})\b")
_VARIABLE = re.compile(r"\$\{?(\w+)")
_INHERITED_VARIABLES = {"HOME", "PATH", "USER", "PWD", "TMPDIR"}


def find_mistakes(document: Document) -> Iterator[Problem]:
    if not isinstance(document.data, dict):
        return
    data = {key.lower(): value for key, value in document.data.items()}
    for key in filter(data.get, ("text", "prompt")):
        for message in _placeholder_mistakes(str(data[key])):
            yield document.problem((key,), message)
    for schedule in _texts_in(data.get("schedule")):
        for message in _cron_mistakes(schedule):
            yield document.problem(("schedule",), message)
    env = data.get("env")
    if isinstance(env, dict):
        for name, message in _variable_mistakes(env):
            yield document.problem(("env", name), message)


def _placeholder_mistakes(text: str) -> Iterator[str]:
    """Find placeholders that are nearly right. Other text in braces is left alone, since it may be meant."""
    if "{{" not in text:
        return
    try:
        check_placeholder_count(text)
    except ApxError as error:
        yield str(error)
        return
    for name in dict.fromkeys(_IN_BRACES.findall(text)):
        close = get_close_matches(name.lower(), PLACEHOLDERS, n=1, cutoff=0.75)
        if close and name.lower() not in PLACEHOLDERS:
            yield f"`{{{{{name}}}}}` is not a placeholder: write `{{{{{close[0]}}}}}`."


def _texts_in(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts_in(item)]
    return str(value).split(";")


def _cron_mistakes(schedule: str) -> Iterator[str]:
    fields = schedule.split()
    if len(fields) != 5:
        return
    for field, (name, size, unit) in zip(fields, _CRON_FIELDS, strict=False):
        if "/" not in field:
            continue
        for step in _CRON_STEP.findall(field):
            if int(step) > size:
                yield f"`{field}` cannot skip {step} {name}s: cron stops at {size}, so write `every {step}{unit}`."


def _variable_mistakes(env: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for name, value in env.items():
        used = unexpanded_variable(name, str(value))
        if used:
            message = (
                f"`${used}` is not expanded in `env`: write the value in full, "
                f'or start the command with `export {name}="…"`.'
            )
            yield name, message


def unexpanded_variable(name: str, value: str) -> str | None:
    """Return the first variable in a value of `env` that its writer surely expects to be expanded."""
    return next((used for used in _VARIABLE.findall(value) if used in _INHERITED_VARIABLES or used == name), None)

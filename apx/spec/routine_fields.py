"""The kinds of value that only a routine file holds."""

import re
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, WithJsonSchema

from apx.spec.fields import Duration, Names, SortedByKey, Text, Value, WebAddress, is_off
from apx.spec.limits import MAX_COMMAND_SIZE
from apx.system.button_labels import check_labels


def _check_inside_project(paths: tuple[str, ...]) -> tuple[str, ...]:
    for path in paths:
        if path.startswith(("/", "~")) or ".." in PurePosixPath(path).parts:
            raise ValueError(f"`{path}` is outside the project: give a path inside it, like `data/`.")
    return paths


def _check_command_length(command: str) -> str:
    if len(command.encode()) > MAX_COMMAND_SIZE:
        raise ValueError(f"This command is too long: the limit is {MAX_COMMAND_SIZE // 1024} KiB. Move it to a script.")
    return command


def _check_header_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
        raise ValueError(f"`{name}` cannot name a header: use letters, digits, `-` and `_`.")
    return name


def _check_file_patterns(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        if pattern.endswith("/"):
            raise ValueError(f"`{pattern}` is a folder: write `{pattern}*` for the files in it.")
    return patterns


def _split_addresses(value: Any) -> Any:
    """Split at white space alone, since an address may hold commas."""
    if isinstance(value, str):
        return [address.removesuffix(",") for address in value.split()]
    return value


def _check_buttons(buttons: dict[str, str]) -> dict[str, str]:
    check_labels(buttons)
    return buttons


WebAddresses = Annotated[
    tuple[WebAddress, ...],
    BeforeValidator(_split_addresses),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "array"}]}),
]
Command = Annotated[Text, AfterValidator(_check_command_length)]
ProjectPaths = Annotated[Names, AfterValidator(_check_inside_project)]
CatchUp = Annotated[
    Duration,
    BeforeValidator(lambda value: "1m" if is_off(value) else value),
    WithJsonSchema({"anyOf": [{"type": "string"}, {"const": False}]}),
]
FilePatterns = Annotated[ProjectPaths, AfterValidator(_check_file_patterns)]
Headers = Annotated[dict[Annotated[str, AfterValidator(_check_header_name)], Value], SortedByKey]
Buttons = Annotated[dict[str, Command], AfterValidator(_check_buttons)]

"""YAML and JSON as plain data that remembers its lines.

Every scalar stays text (JSON's true and false aside) for the models to convert, so `no`, `8:30` and `1.10` mean what
their key needs them to mean. A key with no value is the same as an absent one.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import yaml

from apx.errors import InvalidFileError, Problem
from apx.spec.limits import DEEPEST_NESTING, LARGEST_FILE

KeyPath = tuple[str | int, ...]

_CONFLICT = re.compile(r"^(<{7}|>{7})( |\r?$)", re.MULTILINE)
_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_COMMENT = re.compile(rf"({_JSON_STRING})|//.*|/\*(?s:.*?)(?:\*/|\Z)")
_JSON_TRAILING_COMMA = re.compile(rf"({_JSON_STRING})|,(?=\s*+[]}}])")
_NEEDS_QUOTES = re.compile(r"\s*(?:- )?(?:[\w$-]+: +)?(?:[*@%`]|\{\{)|\s*[\w-]+: +(?:[^'\"\[{].*:(?: |$)|['\"\[].*)")
_TOO_DEEP = f"This is nested too deeply: the limit is {DEEPEST_NESTING} levels."
_NULLS = {"", "~", "null", "Null", "NULL"}
_PROSE_KEYS = {"text", "prompt", "name", "description"}


@dataclass
class Document:
    file: str
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    """Those that did not stop the reading."""

    def problem(self, path: KeyPath, message: str) -> Problem:
        """A problem at the nearest line that the path leads to."""
        known: KeyPath = ()
        lines = self._lines_in_any_case
        for step in path:
            if _folded((*known, step)) in lines:
                known = (*known, step)
        return Problem(self.file, lines.get(_folded(known), 1), message, ".".join(map(str, path)))

    @cached_property
    def _lines_in_any_case(self) -> dict[tuple[str, ...], int]:
        return {_folded(key): line for key, line in self.lines.items()}


def read_document(content: bytes, file: str) -> Document:
    """JSON if the file's name says so, else YAML. `data` is None for a file with nothing in it."""
    text = decode(content, file)
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        _refuse(file, line, "This file is half merged: resolve the conflict and remove git's markers.")
    return _read_json(text, file) if is_json(file) else _Reader(text, file).read()


def is_json(file: str) -> bool:
    return file.lower().endswith(".json")


def decode(content: bytes, file: str) -> str:
    if len(content) > LARGEST_FILE:
        _refuse(file, 1, f"This file is too large: the limit is {LARGEST_FILE // 1024} KiB.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        _refuse(file, content.count(b"\n", 0, error.start) + 1, "This is not UTF-8 text: save the file as UTF-8.")


def strict_json(text: str) -> str:
    """The text with comments and trailing commas blanked, and everything else left at its offset."""
    for pattern in (_JSON_COMMENT, _JSON_TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
    return text


def json_outline(text: str) -> str:
    """Valid JSON as YAML of the same shape and offsets. The two differ in whitespace and in string escapes."""
    plain = re.sub(r"\\(?:u[dD][89a-fA-F]..|\\)|[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda m: "_" * len(m[0]), text)
    return plain.replace("\t", " ")


def _read_json(text: str, file: str) -> Document:
    text = strict_json(text)
    if not text.strip():
        return Document(file)
    try:
        data = json.loads(text, parse_int=str, parse_float=str, parse_constant=str, object_hook=_without_nulls)
        json.dumps(data, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        _refuse(file, error.lineno, f"This is not valid JSON: {error.msg.lower()} (column {error.colno}).")
    except UnicodeEncodeError:
        _refuse(file, 1, "A `\\u` escape in this file is half of a character: complete it or remove it.")
    except RecursionError:
        _refuse(file, 1, _TOO_DEEP)
    # Python's JSON parser gives no lines and allows duplicates; YAML's, run over the same shape, covers both.
    document = _Reader(json_outline(text), file).read()
    document.data = data
    return document


def _without_nulls(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value is not None}


class _Reader:
    """Builds the data from the parser's events, which lets it refuse a bomb before it grows."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._events: Iterator[yaml.Event] = yaml.parse(text, yaml.CBaseLoader)
        self._document = Document(file)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0

    def read(self) -> Document:
        try:
            for event in self._events:
                if isinstance(event, yaml.NodeEvent) and (data := self._node(event, ())) is not None:
                    if self._document.data is not None:
                        self._stop(event, "A second document starts here: keep one to a file.")
                    self._document.data = data
        except yaml.MarkedYAMLError as error:
            self._explain(error)
        except yaml.reader.ReaderError as error:
            line = self._text.encode().count(b"\n", 0, error.position) + 1
            _refuse(self._document.file, line, "There is a control character here: remove it, and save as UTF-8.")
        return self._document

    def _node(self, event: yaml.Event, path: KeyPath) -> Any:
        size_before = self._size
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag and not event.tag.endswith(":str"):
            self._stop(event, "YAML reads a value that starts with `!` as a tag: put it in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            value: Any = self._scalar(event, path)
        elif len(path) >= DEEPEST_NESTING:
            self._stop(event, _TOO_DEEP)
        else:
            value = self._mapping(path) if isinstance(event, yaml.MappingStartEvent) else self._list(path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before + 1
        return value

    def _scalar(self, event: yaml.ScalarEvent, path: KeyPath) -> str | None:
        value: str = event.value
        self._size += len(value) + 1
        if "\0" in value:
            self._stop(event, "There is a NUL character here: remove it.")
        if not event.style and value and " #" in self._text and len(path) == 1:
            self._check_comment(value, str(path[0]), event)
        return None if not event.style and value in _NULLS else value

    def _check_comment(self, value: str, key: str, event: yaml.ScalarEvent) -> None:
        """`text: Order #5 is late` would quietly become `Order`, and `command: echo "a #b"` would lose its end."""
        assert event.end_mark
        rest = self._lines[event.end_mark.line][event.end_mark.column :]
        if key.lower() in _PROSE_KEYS:
            is_cut = re.match(r" #\w", rest)
        else:
            is_cut = re.match(r" +#.*['\"]", rest) if value.count('"') % 2 or value.count("'") % 2 else None
        if is_cut:
            self._note(event, f"YAML drops everything from ` #` on: put the value of `{key}` in quotes.")

    @cached_property
    def _lines(self) -> list[str]:
        return [*self._text.splitlines(), "", ""]

    def _alias(self, event: yaml.AliasEvent) -> Any:
        if event.anchor not in self._anchors:
            self._stop(event, "YAML reads a value that starts with `*` as an alias: put it in quotes.")
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > LARGEST_FILE:
            self._stop(event, f"The aliases in this file expand past the limit of {LARGEST_FILE // 1024} KiB.")
        return value

    def _list(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self._document.lines[(*path, len(items))] = _line_of(event)
            if (item := self._node(event, (*path, len(items)))) is not None:
                items.append(item)
        return items

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                self._stop(event, "YAML reads a value that starts with `{` as a map: put it in quotes.")
            key = event.value
            self._size += len(key) + 1
            if key in mapping:
                self._note(event, f"`{key}` is already set on line {self._document.lines[(*path, key)]}: keep one.")
            self._document.lines.setdefault((*path, key), _line_of(event))
            value = self._node(next(self._events), (*path, key))
            if key == "<<" and isinstance(value, dict):
                merged |= value
            else:
                mapping[key] = value
        return _without_nulls(merged | mapping)

    def _explain(self, error: yaml.MarkedYAMLError) -> NoReturn:
        lines = self._lines
        places = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
        if "depth" in f"{error.context} {error.problem}":
            _refuse(self._document.file, places[0] + 1, _TOO_DEEP)
        if "tab" in str(error.problem) or re.match(r" *\t", lines[places[0]]):
            _refuse(self._document.file, places[0] + 1, "YAML cannot be indented with tabs: use spaces.")
        if _NEEDS_QUOTES.match(lines[places[0]]):
            _refuse(self._document.file, places[0] + 1, "YAML cannot read this value as it is: put it in quotes.")
        place = places[-1] if "quoted" in str(error.context) or "simple key" in str(error.context) else places[0]
        message = f"This is not valid YAML ({error.problem}): check the indentation, colons and quotes."
        _refuse(self._document.file, place + 1, message)

    def _note(self, event: yaml.Event, message: str) -> None:
        self._document.problems.append(Problem(self._document.file, _line_of(event), message))

    def _stop(self, event: yaml.Event, message: str) -> NoReturn:
        _refuse(self._document.file, _line_of(event), message)


def _line_of(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _folded(path: KeyPath) -> tuple[str, ...]:
    return tuple(str(step).lower() for step in path)


def _refuse(file: str, line: int, message: str) -> NoReturn:
    raise InvalidFileError([Problem(file, line, message)]) from None

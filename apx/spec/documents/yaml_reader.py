"""Reading YAML from its parser's events, and explaining the ways in which it surprises people."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NoReturn

import yaml

from apx.errors import Problem
from apx.spec.documents.document import NO_BREAK_SPACE, Document, KeyPath, refuse
from apx.spec.limits import DEEPEST_NESTING, LARGEST_FILE, LONGEST_KEY

_NEEDS_QUOTES = re.compile(r"\s*(?:- )?(?:[\w$-]+: +)?(?:[*@%`]|\{\{)|\s*[\w-]+: ++(?:[^'\"\[{].*:(?: |$)|['\"\[].*)")
TOO_DEEP = f"This is nested too deeply: the limit is {DEEPEST_NESTING} levels."
_HAS_TAG = "YAML reads a value that starts with `!` as a tag: put it in quotes."
_CUT_PROSE = re.compile(r" #(\w| \d)")
_CUT_QUOTE = re.compile(r" +#.*['\"]")
_PASTED_SPACE = re.compile(r" *(?:[\w-]+:)?\xa0")
_NULLS = {"", "~", "null", "Null", "NULL"}
_PROSE_KEYS = {"env", "text", "prompt", "name", "description"}


def read_yaml(text: str, file: str) -> Document:
    return _Reader(text, file).read()


def without_nulls(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value is not None}


class _Reader:
    """Builds the data from the parser's events, which lets it refuse a bomb before it grows."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._events: Iterator[yaml.Event] = yaml.parse(text, yaml.CBaseLoader)
        self._document = Document(file)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._has_comments = " #" in text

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
            refuse(self._document.file, line, "There is a control character here: remove it, and save as UTF-8.")
        except UnicodeDecodeError:
            # The file is UTF-8, so this comes from the %-escapes in a tag.
            refuse(self._document.file, self._text.count("\n", 0, self._text.find("%")) + 1, _HAS_TAG)
        return self._document

    def _node(self, event: yaml.Event, path: KeyPath) -> Any:
        size_before = self._size
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        assert isinstance(event, yaml.ScalarEvent | yaml.CollectionStartEvent)
        if event.tag and not event.tag.endswith(":str"):
            self._stop(event, _HAS_TAG)
        if isinstance(event, yaml.ScalarEvent):
            value: Any = self._scalar(event, path)
        elif len(path) >= DEEPEST_NESTING:
            self._stop(event, TOO_DEEP)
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
        if event.anchor and event.anchor not in self._aliases:
            self._note(event, "YAML reads a value that starts with `&` as an anchor: put it in quotes.")
        if not event.style and self._has_comments and len(path) == (2 if path[:1] == ("env",) else 1):
            self._check_comment(value, str(path[0]), event)
        return None if not event.style and value in _NULLS else value

    def _check_comment(self, value: str, key: str, event: yaml.ScalarEvent) -> None:
        """`text: Order #5 is late` would quietly become `Order`, and `command: echo "a #b"` would lose its end."""
        assert event.end_mark
        line, end = self._lines[event.end_mark.line], event.end_mark.column
        if key.lower() in _PROSE_KEYS:
            is_cut = _CUT_PROSE.match(line, end)
        else:
            is_cut = _CUT_QUOTE.match(line, end) if value.count('"') % 2 or value.count("'") % 2 else None
        if is_cut:
            self._note(event, "YAML drops everything from ` #` on: put the value in quotes.")

    @cached_property
    def _lines(self) -> list[str]:
        return [*self._text.splitlines(), "", ""]

    @cached_property
    def _aliases(self) -> set[str]:
        return set(re.findall(r"\*([\w-]+)", self._text))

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
            if len(key := event.value) > LONGEST_KEY:
                self._stop(event, f"This key is too long: the limit is {LONGEST_KEY} characters.")
            if key.startswith("\xa0"):
                self._stop(event, NO_BREAK_SPACE)
            self._size += len(key) + 1
            if key in mapping:
                self._note(event, f"`{key}` is already set on line {self._document.lines[(*path, key)]}: keep one.")
            self._document.lines.setdefault((*path, key), _line_of(event))
            value = self._node(next(self._events), (*path, key))
            if key == "<<" and isinstance(value, dict):
                merged |= value
            else:
                mapping[key] = value
        return without_nulls(merged | mapping)

    def _explain(self, error: yaml.MarkedYAMLError) -> NoReturn:
        lines = self._lines
        places = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
        if "depth" in f"{error.context} {error.problem}":
            refuse(self._document.file, places[0] + 1, TOO_DEEP)
        if "tab" in str(error.problem) or re.match(r" *\t", lines[places[0]]):
            refuse(self._document.file, places[0] + 1, "YAML cannot be indented with tabs: use spaces.")
        for place in range(places[0], -1, -1):
            if _PASTED_SPACE.match(lines[place]):
                refuse(self._document.file, place + 1, NO_BREAK_SPACE)
        if _NEEDS_QUOTES.match(lines[places[0]]):
            refuse(self._document.file, places[0] + 1, "YAML cannot read this value as it is: put it in quotes.")
        place = places[-1] if "quoted" in str(error.context) or "simple key" in str(error.context) else places[0]
        message = f"This is not valid YAML ({error.problem}): check the indentation, colons and quotes."
        refuse(self._document.file, place + 1, message)

    def _note(self, event: yaml.Event, message: str) -> None:
        self._document.problems.append(Problem(self._document.file, _line_of(event), message))

    def _stop(self, event: yaml.Event, message: str) -> NoReturn:
        refuse(self._document.file, _line_of(event), message)


def _line_of(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1

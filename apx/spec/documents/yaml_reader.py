"""Reading YAML from its parser's events, and explaining the ways in which it surprises people."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NoReturn

import yaml

from apx.errors import Problem
from apx.spec.documents.document import NO_BREAK_SPACE, Document, KeyPath, refuse
from apx.spec.limits import MAX_FILE_SIZE, MAX_KEY_LENGTH, MAX_NESTING

_NEEDS_QUOTES = re.compile(r"\s*(?:- )?(?:[\w$-]+: +)?(?:[*@%`]|\{\{)|\s*[\w-]+: ++(?:[^'\"\[{].*:(?: |$)|['\"\[].*)")
TOO_DEEP = f"This is nested too deeply: the limit is {MAX_NESTING} levels."
_HAS_TAG = "YAML reads a value that starts with `!` as a tag: put it in quotes."
_CUT_PROSE = re.compile(r" #(\w| \d)")
_CUT_SELECTOR = re.compile(r"\s*#[\w-]")
_CUT_QUOTE = re.compile(r" +#.*['\"]")
_PASTED_SPACE = re.compile(r" *(?:[\w-]+:)?\xa0")
_NULLS = {"", "~", "null", "Null", "NULL"}
_VALUE_EVENTS = (yaml.ScalarEvent, yaml.CollectionStartEvent)
_PROSE_KEYS = {"env", "text", "prompt", "name", "description"}


def read_yaml(text: str, file: str) -> Document:
    return _Reader(text, file).read()


def without_nulls(mapping: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if value is not None}


class _Reader:
    """Builds the data from the parser's events, so that it can refuse an alias bomb before expanding it."""

    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._events: Iterator[yaml.Event] = iter(yaml.CBaseLoader(text).get_event, None)
        self._document = Document(file)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._has_comments = " #" in text

    def read(self) -> Document:
        try:
            for event in self._events:
                if not isinstance(event, yaml.NodeEvent):
                    continue
                data = self._node(event, ())
                if data is None:
                    continue
                if self._document.data is not None:
                    self._fail(event, "A second document starts here: keep one to a file.")
                self._document.data = data
        except yaml.MarkedYAMLError as error:
            self._fail_on_syntax_error(error)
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
        assert isinstance(event, _VALUE_EVENTS)
        if event.tag and not event.tag.endswith(":str"):
            self._fail(event, _HAS_TAG)
        if isinstance(event, yaml.ScalarEvent):
            value: Any = self._scalar(event, path)
        elif len(path) >= MAX_NESTING:
            self._fail(event, TOO_DEEP)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(path)
        else:
            value = self._list(path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before + 1
        return value

    def _scalar(self, event: yaml.ScalarEvent, path: KeyPath) -> str | None:
        value: str = event.value
        self._size += len(value) + 1
        if "\0" in value:
            self._fail(event, "There is a NUL character here: remove it.")
        if event.anchor and event.anchor not in self._aliases:
            self._add_problem(event, "YAML reads a value that starts with `&` as an anchor: put it in quotes.")
        if event.style:  # Quoted and block scalars are never null, and never cut by a comment.
            return value
        if self._has_comments:
            value_depth = 2 if path[:1] == ("env",) else 1
            if len(path) == value_depth:
                self._check_comment(value, str(path[0]), event)
        if value in _NULLS:
            return None
        return value

    def _check_comment(self, value: str, key: str, event: yaml.ScalarEvent) -> None:
        """Report a value that a comment cuts short.

        `text: Order #5 is late` would quietly become `Order`, and `command: echo "a #b"` would lose its end.
        """
        assert event.end_mark
        line = self._lines[event.end_mark.line]
        end = event.end_mark.column
        has_open_quote = value.count('"') % 2 or value.count("'") % 2
        if key.lower() == "select":
            is_cut = _CUT_SELECTOR.match(line, end)
        elif key.lower() in _PROSE_KEYS:
            is_cut = _CUT_PROSE.match(line, end)
        elif has_open_quote:
            is_cut = _CUT_QUOTE.match(line, end)
        else:
            return
        if is_cut:
            self._add_problem(event, "YAML drops everything from ` #` on: put the value in quotes.")

    @cached_property
    def _lines(self) -> list[str]:
        return [*self._text.splitlines(), "", ""]

    @cached_property
    def _aliases(self) -> set[str]:
        return set(re.findall(r"\*([\w-]+)", self._text))

    def _alias(self, event: yaml.AliasEvent) -> Any:
        if event.anchor not in self._anchors:
            self._fail(event, "YAML reads a value that starts with `*` as an alias: put it in quotes.")
        value, size = self._anchors[event.anchor]
        self._size += size
        if self._size > MAX_FILE_SIZE:
            self._fail(event, f"The aliases in this file expand past the limit of {MAX_FILE_SIZE // 1024} KiB.")
        return value

    def _list(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.SequenceEndEvent):
                break
            item_path = (*path, len(items))
            self._document.lines[item_path] = _line_of(event)
            item = self._node(event, item_path)
            if item is not None:
                items.append(item)
        return items

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._events:
            if isinstance(event, yaml.MappingEndEvent):
                break
            if not isinstance(event, yaml.ScalarEvent):
                self._fail(event, "YAML reads a value that starts with `{` as a map: put it in quotes.")
            key = event.value
            if len(key) > MAX_KEY_LENGTH:
                self._fail(event, f"This key is too long: the limit is {MAX_KEY_LENGTH} characters.")
            if key.startswith("\xa0"):
                self._fail(event, NO_BREAK_SPACE)
            self._size += len(key) + 1
            key_path = (*path, key)
            line = self._document.lines.setdefault(key_path, _line_of(event))
            if key in mapping:
                self._add_problem(event, f"`{key}` is already set on line {line}: keep one.")
            value = self._node(next(self._events), key_path)
            if key == "<<" and isinstance(value, dict):
                merged |= value
            else:
                mapping[key] = value
        return without_nulls(merged | mapping)

    def _fail_on_syntax_error(self, error: yaml.MarkedYAMLError) -> NoReturn:
        lines = self._lines
        file = self._document.file
        marked_lines = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
        index = marked_lines[0]
        if "depth" in f"{error.context} {error.problem}":
            refuse(file, index + 1, TOO_DEEP)
        if "tab" in str(error.problem) or re.match(r" *\t", lines[index]):
            refuse(file, index + 1, "YAML cannot be indented with tabs: use spaces.")
        for earlier in range(index, -1, -1):
            if _PASTED_SPACE.match(lines[earlier]):
                refuse(file, earlier + 1, NO_BREAK_SPACE)
        if _NEEDS_QUOTES.match(lines[index]):
            refuse(file, index + 1, "YAML cannot read this value as it is: put it in quotes.")
        if "quoted" in str(error.context) or "simple key" in str(error.context):
            index = marked_lines[-1]
        message = f"This is not valid YAML ({error.problem}): check the indentation, colons and quotes."
        refuse(file, index + 1, message)

    def _add_problem(self, event: yaml.Event, message: str) -> None:
        self._document.problems.append(Problem(self._document.file, _line_of(event), message))

    def _fail(self, event: yaml.Event, message: str) -> NoReturn:
        refuse(self._document.file, _line_of(event), message)


def _line_of(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1

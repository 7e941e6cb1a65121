"""Changing keys in a YAML or JSON file while every other byte of it stays as it was.

A round trip through a YAML library would also re-indent, re-quote and re-wrap, and colleagues review these edits.
"""

import json
import re
import sys
import textwrap
from collections.abc import Mapping
from typing import Any

import yaml

from apx.errors import ApxError, InvalidFileError
from apx.spec.documents import decode, is_json, read_document
from apx.spec.documents.json_reader import json_as_yaml, strict_json

Edits = Mapping[tuple[str, ...], Any]
"""A map from each key's path to its new value. None removes the key."""

_REST_OF_LINE = re.compile(r"(,?)([ \t]*(?:(?://|#).*)?)(?=\n)")
_BOM = "\ufeff".encode()


def edit(content: bytes, file: str, edits: Edits) -> bytes:
    """Return the file's content with the edits made. An empty `content` gives a new file."""
    edit_text = _edit_json if is_json(file) else _edit_yaml
    for path, value in edits.items():
        data = read_document(content, file).data or {}
        value_as_read = json.loads(json.dumps(value), parse_int=str, parse_float=str)
        expected = _with_value(data, path, value_as_read)
        text = decode(content, file).replace("\r\n", "\n")
        try:
            text = edit_text(text, path, value)
        except yaml.YAMLError:
            raise _cannot_edit(file, path) from None
        if b"\r\n" in content:
            text = text.replace("\n", "\r\n")
        bom = _BOM if content.startswith(_BOM) else b""
        content = bom + text.encode(errors="replace")
        decode(content, file)  # It may have grown past the limit.
        if not _reads_as(content, file, expected):
            raise _cannot_edit(file, path)
    return content


def _cannot_edit(file: str, path: tuple[str, ...]) -> ApxError:
    return ApxError(f"{file} is laid out in a way that apx cannot edit safely. Set `{'.'.join(path)}` by hand.")


def _edit_json(text: str, path: tuple[str, ...], value: Any) -> str:
    if not strict_json(text).strip():
        text += "{}\n"
    root = _compose(json_as_yaml(strict_json(text)))
    if not isinstance(root, yaml.MappingNode):
        return text
    return _splice(text, root, path, value)


def _edit_yaml(text: str, path: tuple[str, ...], value: Any) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    root = _compose(text)
    if isinstance(root, yaml.MappingNode):
        return _splice(text, root, path, value)
    if value is None:
        return text
    nested = _with_value({}, path, value)[path[0]]
    return f"{text}{_dump_block(path[0], nested, 0)}\n"


def _compose(text: str) -> yaml.Node | None:
    """Parse text into YAML nodes. This parser is stricter than the one that reads files, above all about tabs."""
    root: yaml.Node | None = yaml.compose(text.replace("\t", " "), yaml.BaseLoader)
    return root


def _splice(text: str, mapping: yaml.MappingNode, path: tuple[str, ...], value: Any) -> str:
    keys = [key_node.value for key_node, _ in mapping.value]
    key = _key_as_written(keys, path)
    index = keys.index(key) if key in keys else None
    if path[1:]:
        if index is not None:
            inner = mapping.value[index][1]
            if isinstance(inner, yaml.MappingNode):
                return _splice(text, inner, path[1:], value)
        if value is None:
            return text
        value = _with_value({}, path[1:], value)
    if index is None and value is None:
        return text
    if mapping.flow_style:
        return _splice_flow(text, mapping, index, key, value)
    return _splice_block(text, mapping, index, key, value)


def _splice_block(text: str, mapping: yaml.MappingNode, index: int | None, key: str, value: Any) -> str:
    key_node, value_node = mapping.value[-1 if index is None else index]
    column = key_node.start_mark.column
    start = key_node.start_mark.index - column
    end = _end_offset(text, value_node)
    line_end = text.index("\n", end)
    if value is None:
        return text[:start] + text[line_end + 1 :]
    if index is None:
        return f"{text[:line_end]}\n{_dump_block(key, value, column)}{text[line_end:]}"
    first, newline, rest = _dump_block(key, value, column).partition("\n")
    comment = text[end:line_end]
    if getattr(value_node, "style", None) in ("|", ">"):
        header = text[value_node.start_mark.index : text.index("\n", value_node.start_mark.index)]
        comment = header.lstrip("|>+-0123456789")
    return f"{text[:start]}{first}{comment}{newline}{rest}{text[line_end:]}"


def _splice_flow(text: str, mapping: yaml.MappingNode, index: int | None, key: str, value: Any) -> str:
    entries = mapping.value
    if not entries:
        indent = _indent_at(text, mapping.start_mark.index)
        return text[: mapping.start_mark.index] + _dump_flow({key: value}, indent) + text[mapping.end_mark.index :]
    key_node, value_node = entries[-1 if index is None else index]
    start, end = key_node.start_mark.index, value_node.end_mark.index
    on_own_line = not text[start - key_node.start_mark.column : start].strip()
    entry_indent = rest = None
    if on_own_line:
        entry_indent = _indent_at(text, start)
        # What follows the entry on its line, if that is only a comma and a comment.
        rest = _REST_OF_LINE.match(text, end)
    if index is None:
        entry = f"{_dump_flow(key, None)}: {_dump_flow(value, entry_indent)}"
        if rest:
            return f"{text[:end]},{rest[2]}\n{entry_indent}{entry}{rest[1]}{text[rest.end() :]}"
        return f"{text[:end]}, {entry}{text[end:]}"
    if value is not None:
        return text[: value_node.start_mark.index] + _dump_flow(value, entry_indent) + text[end:]
    if rest:
        before = text[: start - key_node.start_mark.column - 1]
        if index and not rest[1]:
            previous_end = entries[index - 1][1].end_mark.index
            before = before[:previous_end] + before[previous_end:].replace(",", "", 1)
        return before + text[rest.end() :]
    if index + 1 < len(entries):
        return text[:start] + text[entries[index + 1][0].start_mark.index :]
    if index:
        return text[: entries[index - 1][1].end_mark.index] + text[end:]
    return f"{text[: mapping.start_mark.index]}{{}}{text[mapping.end_mark.index :]}"


def _end_offset(text: str, node: yaml.Node) -> int:
    """Return the offset where a node's text ends. A block's end mark also covers later blank lines and comments."""
    if isinstance(node, yaml.MappingNode) and not node.flow_style:
        return _end_offset(text, node.value[-1][1])
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        return _end_offset(text, node.value[-1])
    return len(text[: node.end_mark.index].rstrip("\n"))


def _indent_at(text: str, index: int) -> str:
    line = text[text.rfind("\n", 0, index) + 1 : index]
    return line[: len(line) - len(line.lstrip())]


def _dump_flow(value: Any, indent: str | None) -> str:
    if indent is None:
        text = json.dumps(value, ensure_ascii=False)
    else:
        text = json.dumps(value, ensure_ascii=False, indent=2).replace("\n", f"\n{indent}")
    # JSON allows these as they are, and YAML does not.
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _dump_block(key: str, value: Any, column: int) -> str:
    dumped = yaml.dump({key: value}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=sys.maxsize)
    return textwrap.indent(dumped.removesuffix("\n"), " " * column, lambda line: line != "\n")


class _Dumper(yaml.SafeDumper):
    """Writes as a person would: several lines as a block, and a list on one line."""

    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, list | tuple):
            return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=True)
        if isinstance(data, str) and not data.isprintable():
            is_block = data.replace("\n", "").isprintable() and data.strip() and not data.endswith("\n\n")
            return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if is_block else '"')
        return super().represent_data(data)


def _key_as_written(keys: list[str], path: tuple[str, ...]) -> str:
    """Return the file's spelling of the path's first key. Only apx's own keys, all lower case, match in any case."""
    if path[0] in keys:
        return path[0]
    for key in keys:
        if key.lower() == path[0]:
            return key
    return path[0]


def _with_value(data: Any, path: tuple[str, ...], value: Any) -> Any:
    if not path:
        return value
    if not isinstance(data, dict):
        if value is None:
            return data
        return _with_value({}, path, value)
    key = _key_as_written(list(data), path)
    changed = data | {key: _with_value(data.get(key), path[1:], value)}
    return {key: item for key, item in changed.items() if item is not None}


def _comparable(data: Any) -> Any:
    """Normalise data for comparison: YAML reads booleans as text and JSON does not, and an empty map may be absent."""
    if isinstance(data, dict):
        items = [(key.lower(), _comparable(value)) for key, value in data.items()]
        return {key: value for key, value in items if value not in (None, {})}
    if isinstance(data, list):
        return list(map(_comparable, data))
    if isinstance(data, bool):
        return str(data).lower()
    return data


def _reads_as(content: bytes, file: str, expected: Any) -> bool:
    try:
        return bool(_comparable(read_document(content, file).data or {}) == _comparable(expected))
    except InvalidFileError:
        return False

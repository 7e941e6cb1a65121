"""Changing values in a YAML or JSON file while every other byte of it stays as it was.

A round trip through a YAML library would also re-indent, re-quote and re-wrap, and colleagues review these edits. So
an edit is broken into the smallest steps, each of one entry, and each is kept only if the file then reads as it should.
"""

import codecs
import json
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from apx.errors import ApxError, InvalidFileError
from apx.spec.documents import KeyPath, decode, is_json, read_document
from apx.spec.documents.differences import differences, origins
from apx.spec.documents.json_reader import json_as_yaml, strict_json
from apx.spec.documents.nodes import Node, comments_between, indent_at, parse_nodes
from apx.spec.documents.spelling import after_key, as_json, on_one_line, switch_word
from apx.spec.documents.splices import Splicer

Edits = Mapping[tuple[str, ...], Any]
"""A map from each key's path to its new value. None removes the key."""


class _CannotEditError(Exception):
    pass


def edit(content: bytes, file: str, edits: Edits) -> bytes:
    """Return the file's content with the edits made. An empty `content` gives a new file."""
    original = decode(content, file)
    draft = _Draft(original.replace("\r\n", "\n"), file)
    for path, value in edits.items():
        try:
            draft.set(path, json.loads(json.dumps(value)))
        except (_CannotEditError, yaml.YAMLError):
            raise ApxError(
                f"{file} is laid out in a way that apx cannot edit safely. Set `{'.'.join(path)}` by hand."
            ) from None
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    edited = bom + _with_line_ends_of(original, draft.text).encode(errors="replace")
    decode(edited, file)  # It may have grown past the limit.
    return edited


class _Draft:
    """A file's text, with plain line ends, and the data that it reads as."""

    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self._file = file
        document = read_document(text.encode(), file)
        self._data = document.data or {}
        self._problem_count = len(document.problems)

    def set(self, path: KeyPath, value: Any) -> None:
        old = value_at(self._data, path)
        if isinstance(value, bool) and isinstance(old, str) and not is_json(self._file):
            value = switch_word(value, like=old)
        if _comparable(old) == _comparable(value):
            return
        nodes = self._nodes_along(path)
        if value is None:
            self._remove(path, nodes)
        elif not nodes:
            self._start(path, value)
        elif len(nodes) <= len(path):
            self._add(path, nodes, value)
        elif nodes[-1].kind == "map" and isinstance(value, dict):
            self._update_map(path, old, value)
        elif nodes[-1].kind == "list" and isinstance(value, list) and value and len(old) == len(nodes[-1].entries):
            self._update_list(path, old, value)
        else:
            self._replace(path, nodes, value)

    def _update_map(self, path: KeyPath, old: dict[str, Any], new: dict[str, Any]) -> None:
        for key, item in new.items():
            self.set((*path, key), item)
        kept = {_key_as_written(old, key) for key in new}
        for key in old:
            if key not in kept:
                self.set((*path, key), None)

    def _update_list(self, path: KeyPath, old: list[Any], new: list[Any]) -> None:
        old = self._reorder(path, old, new)
        # From the end, so that the indexes still to come hold; additions first, so that the list is never empty.
        for removed, added in reversed(differences(_fingerprints(old), _fingerprints(new))):
            for index, new_index in enumerate(added, removed.start):
                if index in removed:
                    self.set((*path, index), new[new_index])
                    continue
                items = list(value_at(self._data, path))
                items.insert(index, new[new_index])
                texts = self._splicer().insert(self._nodes_along(path)[-1], index, None, new[new_index])
                self._accept(texts, path, items)
            for index in reversed(removed[len(added) :]):
                self.set((*path, index), None)

    def _reorder(self, path: KeyPath, old: list[Any], new: list[Any]) -> list[Any]:
        """Put the items that stay in their new order, each with its comment, and return the list as it is then."""
        ranks = {fingerprint: rank for rank, fingerprint in enumerate(_fingerprints(new))}
        fingerprints = _fingerprints(old)
        staying = [index for index, fingerprint in enumerate(fingerprints) if fingerprint in ranks]
        moves = dict(zip(staying, sorted(staying, key=lambda index: ranks[fingerprints[index]]), strict=True))
        node = self._nodes_along(path)[-1]
        if node.is_flow or all(place == index for place, index in moves.items()):
            return old
        items = [old[moves.get(place, place)] for place in range(len(old))]
        self._accept([self._splicer().move_items(node, moves)], path, items)
        return items

    def _start(self, path: KeyPath, value: Any) -> None:
        """Write the first key of a file that has none."""
        [(key, nested)] = _with_value({}, path, value).items()
        text = self.text
        if text and not text.endswith("\n"):
            text += "\n"
        if is_json(self._file):
            self._accept([f"{text}{as_json({key: nested}, '')}\n"], path, value)
        else:
            spellings = (after_key(nested, "", "  "), f" {as_json(nested)}")
            self._accept((f"{text}{on_one_line(key)}:{spelling}\n" for spelling in spellings), path, value)

    def _add(self, path: KeyPath, nodes: list[Node], value: Any) -> None:
        """Set a value that is not written yet. The last of `nodes` is the nearest thing around it that is."""
        parent, depth = nodes[-1], len(nodes) - 1
        wanted = _with_value(self._data, path, value)
        if parent.kind != "map":
            self._replace(path[:depth], nodes, value_at(wanted, path[:depth]))
            return
        nested = value_at(wanted, path[: depth + 1])
        self._accept(self._splicer().insert(parent, len(parent.entries), str(path[depth]), nested), path, value)

    def _replace(self, path: KeyPath, nodes: list[Node], value: Any) -> None:
        if not path:
            raise _CannotEditError
        parent = nodes[-2]
        self._accept(self._splicer().replace(parent, _index_in(parent, nodes[-1]), value), path, value)

    def _remove(self, path: KeyPath, nodes: list[Node]) -> None:
        if len(nodes) <= len(path):
            raise _CannotEditError
        # A map that would be left with nothing in it goes too, unless it has a comment to keep.
        while len(nodes) > 2 and nodes[-2].is_block_collection and len(nodes[-2].entries) == 1:
            entry = nodes[-3].entries[_index_in(nodes[-3], nodes[-2])]
            if not entry.key or comments_between(self.text, entry.key.end, entry.value):
                break
            nodes = nodes[:-1]
        self._accept(self._splicer().remove(nodes[-2], _index_in(nodes[-2], nodes[-1])), path, None)

    def _accept(self, texts: Iterable[str], path: KeyPath, value: Any) -> None:
        """Take the first of the texts in which the path has this value, and nothing else has changed."""
        expected = _comparable(_with_value(self._data, path, value))
        for text in texts:
            content = text.encode(errors="replace")
            decode(content, self._file)  # One that is too large is refused as such.
            try:
                document = read_document(content, self._file)
            except InvalidFileError:
                continue
            if _comparable(document.data or {}) == expected and len(document.problems) <= self._problem_count:
                self.text, self._data = text, document.data or {}
                return
        raise _CannotEditError

    def _root(self) -> Node | None:
        if is_json(self._file):
            return parse_nodes(json_as_yaml(strict_json(self.text)))
        return parse_nodes(self.text)

    def _nodes_along(self, path: KeyPath) -> list[Node]:
        """List the top node and those that the path leads through, as far as they are written."""
        root = self._root()
        if root is None:
            return []
        nodes = [root]
        for part in path:
            children: dict[str | int, Node] = {}
            for index, entry in enumerate(nodes[-1].entries):
                children[entry.key.value if entry.key else index] = entry.value
            child = children.get(_key_as_written(children, part))
            if child is None:
                break
            nodes.append(child)
        return nodes

    def _splicer(self) -> Splicer:
        root = self._root()
        assert root
        step = "  "
        for entry in root.entries:
            if entry.value.kind == "map" and not entry.value.is_flow:
                step = indent_at(self.text, entry.value.start).removeprefix(indent_at(self.text, entry.start)) or step
        return Splicer(self.text, is_json(self._file), step)


def _with_line_ends_of(original: str, text: str) -> str:
    """End each line as it ended in the original, and a new one as the line above it ends."""
    if "\r\n" not in original:
        return text
    *old_lines, old_last = original.split("\n")
    *new_lines, new_last = text.split("\n")
    sources = origins([*(line.removesuffix("\r") for line in old_lines), old_last], [*new_lines, new_last])
    has_return = old_lines[0].endswith("\r")
    lines = []
    for line, source in zip(new_lines, sources, strict=False):
        if source is not None and source < len(old_lines):
            has_return = old_lines[source].endswith("\r")
        lines.append(f"{line}\r" if has_return else line)
    return "\n".join([*lines, new_last])


def _index_in(parent: Node, child: Node) -> int:
    return next(index for index, entry in enumerate(parent.entries) if entry.value is child)


def _key_as_written(mapping: Mapping[Any, Any], key: str | int) -> str | int:
    """Return the file's spelling of a key. Only apx's own keys, all lower case, match in any case."""
    if key in mapping:
        return key
    return next((written for written in mapping if str(written).lower() == key), key)


def value_at(data: Any, path: KeyPath) -> Any:
    """Return what a file's data holds at a path, or None."""
    for part in path:
        if isinstance(data, dict):
            data = data.get(_key_as_written(data, part))
        elif isinstance(part, int):
            data = data[part]
        else:
            return None
    return data


def _with_value(data: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    if isinstance(path[0], int):
        items = list(data)
        items[path[0]] = _with_value(items[path[0]], path[1:], value)
        return [item for item in items if item is not None]
    if not isinstance(data, dict):
        data = {}
    key = _key_as_written(data, path[0])
    changed = data | {key: _with_value(data.get(key), path[1:], value)}
    return {key: item for key, item in changed.items() if item is not None}


def _fingerprints(items: list[Any]) -> list[str]:
    return [json.dumps(_comparable(item), sort_keys=True) for item in items]


def _comparable(data: Any) -> Any:
    """Normalise data for comparison: files hold numbers and switches as text, and an empty map may be absent."""
    if isinstance(data, dict):
        items = [(key.lower(), _comparable(value)) for key, value in data.items()]
        return {key: value for key, value in items if value not in (None, {})}
    if isinstance(data, list):
        return list(map(_comparable, data))
    if isinstance(data, bool | int | float):
        return json.dumps(data)
    return data

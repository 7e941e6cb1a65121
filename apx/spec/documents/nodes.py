"""Where each value lies in the text of a YAML or JSON file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import yaml

_COMMENT = re.compile(r"#.*")


@dataclass(frozen=True)
class Node:
    kind: Literal["scalar", "alias", "map", "list"]
    start: int
    end: int
    """Just past its last character. The blank lines and comments that follow a block are not part of it."""
    style: str = ""
    """A scalar's quote or block indicator, or a flow collection's opening bracket."""
    value: str = ""
    entries: list["Entry"] = field(default_factory=list)

    @property
    def is_block_scalar(self) -> bool:
        return self.style in ("|", ">")

    @property
    def is_flow(self) -> bool:
        return self.style in ("[", "{")

    @property
    def is_block_collection(self) -> bool:
        return self.kind in ("map", "list") and not self.is_flow


@dataclass(frozen=True)
class Entry:
    """A map's key and value, or a list's item."""

    key: Node | None
    value: Node

    @property
    def start(self) -> int:
        return (self.key or self.value).start

    @property
    def end(self) -> int:
        return self.value.end


def parse_nodes(text: str) -> Node | None:
    """Return the top node, or None if the text holds no value."""
    events = yaml.parse(text, yaml.CBaseLoader)
    for event in events:
        if isinstance(event, yaml.NodeEvent):
            node = _node(text, event, events)
            if node.end > node.start:
                return node
    return None


def comments_between(text: str, start: int, node: Node) -> list[str]:
    """List the YAML comments from `start` to the end of the node's last line."""
    comments = []
    for scalar in _scalars(node):
        comments += _COMMENT.findall(text, start, scalar.start)
        if scalar.is_block_scalar:
            comments += _COMMENT.findall(text, scalar.start, line_end(text, scalar.start))
        start = scalar.end
    return comments + _COMMENT.findall(text, start, line_end(text, node.end))


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def line_end(text: str, offset: int) -> int:
    end = text.find("\n", offset)
    return len(text) if end < 0 else end


def indent_at(text: str, offset: int) -> str:
    line = text[line_start(text, offset) : offset]
    return line[: len(line) - len(line.lstrip())]


def _node(text: str, event: yaml.Event, events: Iterator[yaml.Event]) -> Node:
    assert event.start_mark
    assert event.end_mark
    start, end = event.start_mark.index, event.end_mark.index
    if isinstance(event, yaml.ScalarEvent):
        if event.style in ("|", ">"):
            end = line_end(text, len(text[:end].rstrip(" \n")))
        return Node("scalar", start, end, event.style or "", event.value)
    if not isinstance(event, yaml.CollectionStartEvent):
        return Node("alias", start, end)
    is_map = isinstance(event, yaml.MappingStartEvent)
    entries = []
    for inner in events:
        if isinstance(inner, yaml.CollectionEndEvent):
            break
        first = _node(text, inner, events)
        if is_map:
            entries.append(Entry(first, _node(text, next(events), events)))
        else:
            entries.append(Entry(None, first))
    kind: Literal["map", "list"] = "map" if is_map else "list"
    if not event.flow_style:
        return Node(kind, start, entries[-1].end, entries=entries)
    assert inner.end_mark
    return Node(kind, start, inner.end_mark.index, "{" if is_map else "[", entries=entries)


def _scalars(node: Node) -> Iterator[Node]:
    if node.kind == "scalar":
        yield node
    for entry in node.entries:
        if entry.key:
            yield entry.key
        yield from _scalars(entry.value)

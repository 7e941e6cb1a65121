"""Replacing, adding and removing one entry of a map or a list, in the text of a file.

Each function yields whole texts, the least changed first. The editor takes the first that reads as it should.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from apx.spec.documents.nodes import Entry, Node, comments_between, indent_at, line_end, line_start
from apx.spec.documents.spelling import after_key, as_json, on_one_line, reworded

_REST_OF_LINE = re.compile(r"([ \t]*,)?([ \t]*(?:(?://|#).*)?)(?=\n)")
_DEEPEST_STEP = " " * 9


@dataclass(frozen=True)
class Splicer:
    text: str
    is_json: bool
    step: str
    """How far the file indents each level."""

    def replace(self, parent: Node, index: int, value: Any) -> Iterator[str]:
        entry = parent.entries[index]
        old = entry.value
        if self.is_json:
            yield self._put(old.start, old.end, as_json(value, self._own_line_indent(entry)))
            return
        spans_lines = "\n" in self.text[old.start : old.end]
        has_lines = isinstance(value, str) and "\n" in value
        # A literal block that is left with a single line was one only for the sake of the others.
        outgrew_block = old.style == "|" and "\n" in old.value and not has_lines
        if old.kind == "scalar" and spans_lines and isinstance(value, str) and not outgrew_block:
            for scalar in reworded(self.text, old, value, indent_at(self.text, old.end)):
                yield self._put(old.start, old.end, scalar)
        stays_on_a_line = not isinstance(value, dict) and (not has_lines or "\n" in old.value)
        if parent.is_flow or entry.key is None or (stays_on_a_line and not spans_lines and not old.is_block_collection):
            padding = " " if old.start == old.end else ""
            yield self._put(old.start, old.end, padding + on_one_line(value, old, in_flow=parent.is_flow))
        if entry.key and not parent.is_flow:
            yield from self._replace_lines(entry.key, old, value)

    def insert(self, parent: Node, index: int, key: str | None, value: Any) -> Iterator[str]:
        """Add an entry, so that it has this index. An item of a list has no key."""
        if parent.is_flow:
            yield self._insert_in_flow(parent, index, key, value)
            return
        sibling = parent.entries[max(index - 1, 0)]
        if key is None:
            dash = self.text[line_start(self.text, sibling.start) : sibling.start]
            lines = [dash + on_one_line(value, sibling.value if sibling.value.style else None)]
        else:
            indent = " " * (sibling.start - line_start(self.text, sibling.start))
            lines = [f"{indent}{on_one_line(key)}:{rest}" for rest in self._spellings(value, indent)]
        places = [self._end_of_line_above(sibling.start)]
        if index:
            # Nothing can follow a block that ends the file without a line break, or one that keeps its blank lines.
            places.insert(0, line_end(self.text, sibling.end))
        for line in lines:
            for place in places:
                if place < 0:
                    yield f"{line}\n{self.text}"
                else:
                    yield self._put(place, place, f"\n{line}")

    def remove(self, parent: Node, index: int) -> Iterator[str]:
        """Remove an entry, with the comment at the end of its line. Comments on lines of their own stay."""
        if parent.is_flow:
            yield self._remove_from_flow(parent, index)
            return
        entry = parent.entries[index]
        start, end = line_start(self.text, entry.start), line_end(self.text, entry.end)
        indent = indent_at(self.text, entry.start)
        own_lines = {line.lstrip() for line in self.text[start:end].split("\n")}
        comments = comments_between(self.text, (entry.key or entry.value).end, entry.value)
        kept = "".join(f"{indent}{comment}\n" for comment in comments if comment in own_lines)
        if end == len(self.text):
            yield (self.text[:start] + kept).removesuffix("\n")
        yield self._put(start, end + 1, kept)

    def move_items(self, parent: Node, moves: Mapping[int, int]) -> str:
        """Move the lines of a block list's items. `moves` gives, for a place, the index of the item that takes it."""
        spans = [(line_start(self.text, entry.start), line_end(self.text, entry.end)) for entry in parent.entries]
        text = self.text
        for place in sorted(moves, reverse=True):
            start, end = spans[place]
            text = text[:start] + self.text[slice(*spans[moves[place]])] + text[end:]
        return text

    def _replace_lines(self, key: Node, old: Node, value: Any) -> Iterator[str]:
        """Write a value of another shape. The comment on the key's line stays there, and the others move above it."""
        start, colon = line_start(self.text, key.start), self.text.index(":", key.end) + 1
        indent = " " * (key.start - start)
        key_line_end = line_end(self.text, colon)
        comments = comments_between(self.text, colon, old)
        padding = re.match(r"[ \t]*", self.text[colon:key_line_end]) if old.start < key_line_end else None
        remark = ""
        if comments and self.text.endswith(comments[0], colon, key_line_end):
            before = self.text[colon : key_line_end - len(comments[0])]
            remark = before[len(before.rstrip()) :] + comments.pop(0)
        head = "".join(f"{indent}{comment}\n" for comment in comments) + self.text[start:colon]
        for spelling in self._spellings(value, indent):
            first, newline, rest = spelling.partition("\n")
            if first and padding and padding[0]:
                first = padding[0] + first[1:]
            yield self._put(start, line_end(self.text, old.end), head + first + remark + newline + rest)

    def _spellings(self, value: Any, indent: str) -> Iterator[str]:
        yield after_key(value, indent, self.step)
        # A comment that follows a block becomes part of it, unless the block is indented further.
        yield after_key(value, indent, _DEEPEST_STEP)
        yield f" {as_json(value)}"

    def _insert_in_flow(self, parent: Node, index: int, key: str | None, value: Any) -> str:
        entries = parent.entries
        if not entries:
            if self.is_json and not self.text[parent.start + 1 : parent.end - 1].strip():
                whole = [value] if key is None else {key: value}
                return self._put(parent.start, parent.end, as_json(whole, indent_at(self.text, parent.start)))
            return self._put(parent.start + 1, parent.start + 1, self._flow_entry(key, value, None))
        sibling = entries[max(index - 1, 0)]
        new = self._flow_entry(key, value, sibling)
        indent = self._own_line_indent(sibling)
        if not index:
            if indent is None:
                return self._put(sibling.start, sibling.start, f"{new}, ")
            place = self._end_of_line_above(sibling.start)
            return self._put(place, place, f"\n{indent}{new},")
        rest = _REST_OF_LINE.match(self.text, sibling.end)
        if rest and (indent is not None or rest[2].strip()):
            if indent is None:
                indent = indent_at(self.text, sibling.start) + self.step
            comma = "," if rest[1] else ""
            return self._put(sibling.end, rest.end(), f"{rest[1] or ','}{rest[2]}\n{indent}{new}{comma}")
        return self._put(sibling.end, sibling.end, f", {new}")

    def _flow_entry(self, key: str | None, value: Any, sibling: Entry | None) -> str:
        if self.is_json:
            written = as_json(value, self._own_line_indent(sibling) if sibling else None)
            return written if key is None else f"{as_json(key)}: {written}"
        if key is None:
            return on_one_line(value, sibling.value if sibling and sibling.value.style else None, in_flow=True)
        return on_one_line({key: value})[1:-1]

    def _remove_from_flow(self, parent: Node, index: int) -> str:
        entries = parent.entries
        entry = entries[index]
        rest = _REST_OF_LINE.match(self.text, entry.end)
        inside = self.text[parent.start + 1 : entry.start] + self.text[entry.end : parent.end - 1]
        if not inside.strip(" \t\n,"):
            return self._put(parent.start + 1, parent.end - 1, "")
        if rest and self._own_line_indent(entry) is not None:
            before = self.text[: line_start(self.text, entry.start) - 1]
            if index and not rest[1]:
                before = _without_comma_after(before, entries[index - 1].end)
            return before + self.text[rest.end() :]
        if index and "\n" not in self.text[entries[index - 1].end : entry.start]:
            return self._put(entries[index - 1].end, entry.end, "")
        comma = re.compile(r"[ \t]*,[ \t]*(?!#)|[ \t]*,").match(self.text, entry.end)
        if comma:
            return self._put(entry.start, comma.end(), "")
        without = self._put(entry.start, entry.end, "")
        return _without_comma_after(without, entries[index - 1].end) if index else without

    def _own_line_indent(self, entry: Entry) -> str | None:
        """Return an entry's indentation, or None if it does not start its line."""
        before = self.text[line_start(self.text, entry.start) : entry.start]
        return None if before.strip() else before

    def _end_of_line_above(self, offset: int) -> int:
        """Find the end of the line above this one and above the comments that lead up to it. That is -1 at the top."""
        end = line_start(self.text, offset) - 1
        while end > 0 and self.text[line_start(self.text, end) : end].lstrip().startswith(("#", "//")):
            above = line_start(self.text, end) - 1
            if above < 0:
                break  # The comments that open a file are about all of it.
            end = above
        return end

    def _put(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]


def _without_comma_after(text: str, offset: int) -> str:
    return text[:offset] + text[offset:].replace(",", "", 1)

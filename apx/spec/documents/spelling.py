"""Ways of writing a value in YAML, the nearest to how its file has it first.

None of these is sure to read back as the value. The editor tries each in its place, and takes the first that does.
"""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from apx.spec.documents.differences import origins
from apx.spec.documents.nodes import Node, line_end

# YAML refuses these characters, or reads them as line breaks, unless they are escaped.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_WORD = re.compile(r"([^ \t\n]+)")
_SWITCH_WORDS = (("false", "true"), ("no", "yes"), ("off", "on"))
_STRING_TAG = "tag:yaml.org,2002:str"
_BLOCK_HEADER = re.compile(r"[|>][-+0-9]*")


def as_json(value: Any, indent: str | None = None) -> str:
    """Write a value as JSON, which YAML reads too. With `indent`, a map or a list takes several lines."""
    if indent is None:
        text = json.dumps(value, ensure_ascii=False)
    else:
        text = json.dumps(value, ensure_ascii=False, indent=2).replace("\n", f"\n{indent}")
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def on_one_line(value: Any, like: Node | None = None, *, in_flow: bool = False) -> str:
    """Write a value on one line, with the quotes that `like` has."""
    if isinstance(value, list):
        return "[" + ", ".join(on_one_line(item, in_flow=True) for item in value) + "]"
    if isinstance(value, dict):
        entries = (
            f"{on_one_line(key, in_flow=True)}: {on_one_line(item, in_flow=True)}" for key, item in value.items()
        )
        return "{" + ", ".join(entries) + "}"
    if like is None or like.kind != "scalar":
        like = Node("scalar", 0, 0, value="text")
    if not isinstance(value, str):
        return _quoted_like(json.dumps(value), like, in_flow, needs_quotes=False)
    looks_like_another_type = _tag(value) not in (_STRING_TAG, _tag(like.value)) or _tag(value).endswith("null")
    return _quoted_like(value, like, in_flow, needs_quotes=looks_like_another_type)


def _quoted_like(value: str, like: Node, in_flow: bool, *, needs_quotes: bool) -> str:
    if like.style == '"' or "\n" in value or _UNPRINTABLE.search(value):
        return as_json(value)
    # Quotes that the old value did not need were the owner's choice.
    likes_quotes = like.style == "'" and _can_be_plain(like.value, in_flow)
    if likes_quotes or needs_quotes or not _can_be_plain(value, in_flow):
        return "'" + value.replace("'", "''") + "'"
    return value


def switch_word(value: bool, like: str) -> str | bool:
    """Write a switch with the pair of words and the letter case of `like`, if that is a switch too."""
    for words in _SWITCH_WORDS:
        for case in (str.lower, str.upper, str.title):
            if like in map(case, words):
                return case(words[value])
    return value


def after_key(value: Any, indent: str, step: str) -> str:
    """Write what follows a key's colon: several lines as a block, and a map with a key to a line.

    `indent` is the key's, and `step` is how much deeper its lines go.
    """
    if isinstance(value, dict) and value:
        inner = indent + step
        return "".join(f"\n{inner}{on_one_line(key)}:{after_key(item, inner, step)}" for key, item in value.items())
    if not _suits_a_block(value):
        return f" {on_one_line(value)}"
    header = "|"
    if value.lstrip("\n").startswith((" ", "\t")):
        header += str(len(step))
    if not value.endswith("\n"):
        header += "-"
    lines = [indent + step + line if line else "" for line in value.removesuffix("\n").split("\n")]
    return "\n".join([f" {header}", *lines])


def reworded(text: str, node: Node, value: str, indent: str) -> Iterator[str]:
    """Rewrite a scalar that takes several lines, so that only the words that differ change.

    `indent` is for new lines, unless the scalar is a block, which has its own.
    """
    if _UNPRINTABLE.search(value) or not value.strip() or not node.value.strip():
        return
    if not node.is_block_scalar:
        quotes = len(node.style)
        body = _reworded_body(text[node.start + quotes : node.end - quotes], node, value, indent, folds=True)
        if body:
            yield node.style + body + node.style
        return
    header_end = line_end(text, node.start)
    header, written = text[node.start : header_end], text[header_end : node.end]
    indent = " " * (_first_indent(written) - _first_indent(node.value))
    chomped = _BLOCK_HEADER.sub(lambda match: _with_chomping(match[0], value), header, count=1)
    # A folded block keeps the line breaks around a line that is indented further, so there they are not doubled.
    for folds in dict.fromkeys([node.style == ">", False]):
        body = _reworded_body(written, node, value, indent, folds=folds)
        if body:
            yield header + body
            yield chomped + body
    lines = [indent + line if line else "" for line in value.removesuffix("\n").split("\n")]
    yield "\n".join([chomped.replace(">", "|", 1) if node.style == ">" else chomped, *lines])


def _reworded_body(written: str, node: Node, value: str, indent: str, *, folds: bool) -> str | None:
    """Each list here has the white space before the first word, and then each word and the white space after it."""
    old_written, old, new = _WORD.split(written), _WORD.split(node.value), _WORD.split(value)
    if len(old_written) != len(old):
        return None
    sources = origins(old[1::2], new[1::2])
    pieces = [old_written[0]]
    last_source = -1
    for index, source in enumerate(sources):
        space, word = new[2 * index], new[2 * index + 1]
        if index:
            # The spaces that were between this word and the one before it. Words may have gone from among them.
            gaps = range(0) if source is None else range(2 * max(last_source + 1, 1), 2 * source + 1, 2)
            kept = [old_written[gap] for gap in gaps if old[gap] == space]
            pieces.append(max(kept, key=len) if kept else _new_space(space, indent, folds))
        if source is not None and old[2 * source + 1] == word:
            pieces.append(old_written[2 * source + 1])
        else:
            pieces.append(_escaped(word, node.style))
        if source is not None:
            last_source = source
    return "".join([*pieces, new[-1].partition("\n")[0]])


def _new_space(space: str, indent: str, folds: bool) -> str:
    before, newline, after = space.rpartition("\n")
    if not newline:
        return space
    breaks = "\n\n" if folds else "\n"
    return re.sub(r"\n(?=[ \t])", f"\n{indent}", before) + breaks + indent + after


def _escaped(word: str, style: str) -> str:
    if style == '"':
        return as_json(word)[1:-1]
    if style == "'":
        return word.replace("'", "''")
    return word


def _first_indent(text: str) -> int:
    line = next(line for line in text.split("\n") if line.strip(" "))
    return len(line) - len(line.lstrip(" "))


def _with_chomping(header: str, value: str) -> str:
    bare = header.replace("-", "").replace("+", "")
    return bare if value.endswith("\n") else f"{bare}-"


def _suits_a_block(value: Any) -> bool:
    if not isinstance(value, str) or "\n" not in value or not value.strip():
        return False
    return not value.endswith("\n\n") and not _UNPRINTABLE.search(value)


def _tag(plain: str) -> str:
    """Return the type that other YAML tools would give this text without quotes."""
    return str(yaml.resolver.Resolver().resolve(yaml.ScalarNode, plain, (True, False)))


def _can_be_plain(value: str, in_flow: bool) -> bool:
    if not value or value != value.strip() or "\t" in value:
        return False
    analysis = yaml.emitter.Emitter(io.StringIO(), allow_unicode=True).analyze_scalar(value)
    return bool(analysis.allow_flow_plain if in_flow else analysis.allow_block_plain)

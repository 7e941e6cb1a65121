"""Edits to YAML as people style it: only the value that was changed may change."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apx.spec.documents import read_document
from tests.spec.test_editor import edited

SCALAR_STYLES = ["plain", "single", "double", "wrapped", "wrapped quotes", "below", "|", "|-", "|+", ">", ">-"]


class Author:
    """Writes a file in a random style. Every word and comment is unique, so that a test can follow it."""

    def __init__(self, random):
        self.random = random
        self.count = 0
        self.lines = []
        self.step = " " * random.choice([1, 2, 3, 4])

    def word(self):
        self.count += 1
        return f"w{self.count}x"

    def words(self):
        return " ".join(self.word() for _ in range(self.random.randint(1, 3)))

    def remark(self):
        return self.random.choice(["", "", f" # c{self.word()}", f"    # c{self.word()}: [it's]"])

    def comments(self, indent):
        for _ in range(self.random.choice([0, 0, 1, 2])):
            self.lines.append(self.random.choice(["", f"# c{self.word()}", f"{indent}# c{self.word()}"]))

    def scalar(self, head, inner):
        style = self.random.choice(SCALAR_STYLES)
        quote = {"single": "'", "double": '"', "wrapped quotes": self.random.choice("'\"")}.get(style, "")
        if style[0] in "|>":
            self.lines.append(f"{head} {style}{self.remark()}")
            self.lines.append(inner + self.words())
            for _ in range(self.random.randint(0, 3)):
                self.lines += self.random.choice([[], [], [""]])
                self.lines.append(inner + self.random.choice(["", "", "  "]) + self.words())
        elif style == "below":
            self.lines += [head + self.remark(), inner + self.words()]
        elif style.startswith("wrapped"):
            self.lines += [f"{head} {quote}{self.words()}", inner + self.words() + quote + self.remark()]
        else:
            self.lines.append(head + " " * self.random.randint(1, 3) + quote + self.words() + quote + self.remark())

    def sequence(self, head, indent):
        items = [self.word() for _ in range(self.random.randint(1, 3))]
        style = self.random.choice(["block", "flush", "flow", "flow lines"])
        if style == "flow":
            self.lines.append(f"{head} [{', '.join(items)}]{self.remark()}")
            return
        inner = indent if style == "flush" else indent + self.step
        self.lines.append(head + (" [" if style == "flow lines" else "") + self.remark())
        for item in items:
            self.comments(inner)
            self.lines.append(inner + (f"{item}," if style == "flow lines" else f"- {item}") + self.remark())
        if style == "flow lines":
            self.lines.append(f"{inner}]")

    def mapping(self, indent, depth):
        for _ in range(self.random.randint(1, 3)):
            self.comments(indent)
            head = f"{indent}k{self.word()}:"
            kind = self.random.choice(["scalar", "scalar", "list", "flow map", "map" if depth < 2 else "scalar"])
            if kind == "scalar":
                self.scalar(head, indent + " " * self.random.choice([2, 4]))
            elif kind == "list":
                self.sequence(head, indent)
            elif kind == "flow map":
                self.lines.append(f"{head} {{a: {self.word()}, b: '{self.word()}'}}{self.remark()}")
            else:
                self.lines.append(head + self.remark())
                self.mapping(indent + self.step, depth + 1)

    def file(self):
        self.lines += self.random.choice([[], ["---"]])
        self.mapping("", 0)
        self.comments("")
        ends = self.random.choice([["\n"], ["\r\n"], ["\n", "\r\n"]])
        text = "".join(line + self.random.choice(ends) for line in self.lines)
        return self.random.choice([text, text.rstrip("\r\n"), f"\ufeff{text}"])


def data_of(text):
    return read_document(text.encode(), "a.yaml").data


def values_in(data, kind, path=()):
    if isinstance(data, kind):
        yield path, data
    if isinstance(data, dict):
        for key, item in data.items():
            yield from values_in(item, kind, (*path, key))


def lines_of(text):
    return text.removeprefix("\ufeff").splitlines(keepends=True)


files = st.randoms(use_true_random=True)
many = settings(max_examples=max(200, settings().max_examples))


@many
@given(files)
def test_changing_a_word_changes_that_word_alone_and_undoing_it_gives_the_same_bytes(random):
    text = Author(random).file()
    for key, old in data_of(text).items():
        word = random.choice(re.findall(r"\bw\d+x", repr(old).replace("\\n", " ")))
        changed = text.replace(word, "other")
        assert edited(text, {(key,): data_of(changed)[key]}) == changed
        assert edited(changed, {(key,): old}) == text


@many
@given(files)
def test_adding_a_key_or_an_item_keeps_every_line_and_undoing_it_gives_the_same_bytes(random):
    text = Author(random).file()
    path, old = random.choice(list(values_in(data_of(text), dict | list)))
    if isinstance(old, list):
        index = random.randint(0, len(old))
        change, undo = {path: [*old[:index], "new", *old[index:]]}, {path: old}
    else:
        value = random.choice(["new", "new\nlines\n", ["new"], False])
        path = (*path, *random.choice([["new"], ["new", "inner"]]))
        change, undo = {path: value}, {path[: len(path) - (path[-1] == "inner")]: None}
    after = edited(text, change)

    assert data_of(after) != data_of(text)
    touched = [line for line in lines_of(text) if line not in lines_of(after) and line.endswith("\n")]
    assert all(re.search(r": [\[{]\w", line) for line in touched), "Only a line in brackets can take the new entry."
    assert re.findall("#.*[^\r\n]", after) == re.findall("#.*[^\r\n]", text)
    assert edited(after, undo) == text


@many
@given(files, st.sampled_from(["one", "it's: #1", "a \n\tb 👩‍🍳\n", " a\n\nb", ["a", "b"], {"a": "b"}, "12"]))
def test_any_new_value_keeps_the_comments_and_the_lines_of_other_keys(random, value):
    text = Author(random).file()
    data = data_of(text)
    key = random.choice(list(data))
    if isinstance(value, list | dict) and isinstance(data[key], type(value)):
        return
    after = edited(text, {(key,): value})

    assert data_of(after) == data | {key: value}
    assert sorted(re.findall("# c.*[^\r\n]", after)) == sorted(re.findall("# c.*[^\r\n]", text))
    others = set(re.findall(r"w\d+x", repr({name: data[name] for name in data if name != key})))
    for line in lines_of(text):
        if others & set(re.findall(r"w\d+x", line)):
            assert line in lines_of(after)


HOSTS = "fetch:\n  # Suppliers\n  - a.com  # flour\n  - b.com  # yeast\n"


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        (["a.com", "b.com", "c.com"], HOSTS + "  - c.com\n"),
        (["c.com", "a.com", "b.com"], HOSTS.replace("fetch:\n", "fetch:\n  - c.com\n")),
        (["b.com"], HOSTS.replace("  - a.com  # flour\n", "")),
        (["b.com", "a.com"], "fetch:\n  # Suppliers\n  - b.com  # yeast\n  - a.com  # flour\n"),
    ],
)
def test_a_comment_stays_with_its_item(hosts, expected):
    assert edited(HOSTS, {("fetch",): hosts}) == expected


def test_a_map_that_becomes_a_line_keeps_its_comments():
    text = "schedule:  # when\n  kind: cron  # for now\n  # Before opening\n  cron: 0 9 * * *\n"
    assert edited(text, {("schedule",): "every 2h"}) == "# for now\n# Before opening\nschedule: every 2h  # when\n"


@pytest.mark.parametrize("line", ["ends in a space ", "has\ta tab", "👩‍🍳 cooks", "no\xa0break"])
def test_lines_are_written_as_a_block_whatever_is_in_them(line):
    assert edited("prompt: x\n", {("prompt",): f"{line}\nmore\n"}) == f"prompt: |\n  {line}\n  more\n"


@pytest.mark.parametrize(("on", "off"), [("true", "false"), ("yes", "no"), ("On", "Off"), ("'true'", "'false'")])
def test_a_switch_keeps_its_words(on, off):
    assert edited(f"enabled: {on}\n", {("enabled",): False}) == f"enabled: {off}\n"
    assert edited(f"enabled: {off}\n", {("enabled",): True}) == f"enabled: {on}\n"


def test_a_word_added_to_a_folded_block_changes_one_line():
    text = "prompt: >\n    Look at the stock\n    and tell me\n\n    what is low.\n"
    after = edited(text, {("prompt",): "Look at the whole stock and tell me\nwhat is low.\n"})
    assert after == text.replace("the stock", "the whole stock")
    assert edited(after, {("prompt",): data_of(text)["prompt"]}) == text


@pytest.mark.parametrize(
    "text",
    [
        '{"hosts": ["a", "b"]}',
        '{\n  "hosts": [\n    // Suppliers\n    "a", // flour\n    "b" // yeast\n  ]\n}\n',
        '{\r\n\t"hosts": [\r\n\t\t"a", /* flour */\r\n\t\t"b",\r\n\t],\r\n}',
    ],
)
@pytest.mark.parametrize("hosts", [["c", "a", "b"], ["a", "c", "b"], ["a", "b", "c"], ["a", "c"]])
def test_a_json_list_keeps_its_comments_and_undoing_gives_the_same_bytes(text, hosts):
    after = edited(text, {("hosts",): hosts}, "a.json")
    assert re.findall("/.*", after) == re.findall("/.*", text)
    assert edited(after, {("hosts",): ["a", "b"]}, "a.json") == text

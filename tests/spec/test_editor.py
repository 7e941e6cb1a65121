import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.errors import ApxError
from apx.spec.documents import read_document
from apx.spec.documents.editor import edit

YAML = """\
---
# What is running low.
Name:   'Low stock'   # for people

prompt: |  # keep it short
    First line.
    Second line.

# Only reports.
tools:
    write:
    - reports/   # here
    # more to come
schedule: weekdays at 09:00  # before opening
# The end.
"""
JSON = '{\n\t// For people\n\t"name": "Low stock",\n\t"prompt": "x" // short\n}\n'


def edited(text, edits, file="a.yaml"):
    return edit(text.encode(), file, edits).decode()


@pytest.mark.parametrize(
    ("path", "value", "old", "new"),
    [
        (("schedule",), "every 2h", "weekdays at 09:00", "every 2h"),
        (("name",), "no", "'Low stock'", "'no'"),
        (
            ("prompt",),
            "One.",
            "prompt: |  # keep it short\n    First line.\n    Second line.",
            "prompt: One.  # keep it short",
        ),
        (("schedule",), "a\nb\n", "weekdays at 09:00  # before opening", "|  # before opening\n    a\n    b"),
        (("enabled",), False, "# The end.", "enabled: false\n# The end."),
        (("schedule",), None, "schedule: weekdays at 09:00  # before opening\n", ""),
        (("tools", "fetch"), ["a.com"], "    # more", "    fetch: [a.com]\n    # more"),
        (("watch", "remind"), "1d", "# The end.", "watch:\n    remind: 1d\n# The end."),
        (("absent", "too"), None, "", ""),
    ],
)
def test_a_yaml_edit_touches_only_its_own_key(path, value, old, new):
    assert edited(YAML, {path: value}) == YAML.replace(old, new)


def test_line_endings_and_a_bom_are_kept():
    assert edited("\ufeffa: 1\r\n# b\r\n", {("c",): "x\ny\n"}) == "\ufeffa: 1\r\nc: |\r\n  x\r\n  y\r\n# b\r\n"


def test_a_json_edit_keeps_comments_and_indentation():
    off = edited(JSON, {("enabled",): False}, "a.json")
    assert off == '{\n\t// For people\n\t"name": "Low stock",\n\t"prompt": "x", // short\n\t"enabled": false\n}\n'
    assert edited(off, {("enabled",): None}, "a.json") == JSON
    assert "// short" in edited(JSON, {("name",): None}, "a.json")


def test_a_file_that_cannot_be_edited_safely_is_refused():
    with pytest.raises(ApxError, match="by hand"):
        edited("a: &x one\nb: *x\n", {("a",): "two"})


@given(
    st.sampled_from([(YAML, "a.yaml"), (JSON, "a.json"), ("", "a.yaml"), ("", "a.json"), ("{prompt: x}\n", "a.yaml")]),
    st.sampled_from(["prompt", "schedule", "pre"]),
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1) | st.text(" \n#:-'\"a|", min_size=1),
)
def test_any_text_reads_back_exactly(sample, key, value):
    text, file = sample
    before = read_document(text.encode(), file).data or {}
    after = read_document(edited(text, {(key,): value}, file).encode(), file)
    assert (after.data, after.problems) == (before | {key: value}, [])


def test_a_file_with_tabs_between_its_words_can_be_edited():
    assert edited("prompt:\thi\t# why\n", {("enabled",): False}) == "prompt:\thi\t# why\nenabled: false\n"


def test_a_file_that_only_a_lenient_parser_reads_can_be_edited():
    assert edited("{prompt: ready?}\n", {("enabled",): False}) == "{prompt: ready?, enabled: false}\n"

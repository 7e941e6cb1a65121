import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.notices.format.markdown import from_markdown
from apx.notices.format.parts import dump, load
from apx.notices.format.rich_text import RichText, split, utf16_length

PIECES = [*"*_`~#>[]()!<&\\|- \n", "**", "```", "\n\n", "    ", "1. ", "](https://a.example/x)", "one", "two", "é😀"]
markdown = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)


def test_an_answer_is_laid_out_as_it_reads():
    answer = from_markdown(
        "# Stock\n\nLow:\n- **flour**\n  - rye\n- salt\n\n3. call\n4. pay\n\n> soon\n\n```sh\nmake order\n```\n~~done~~"
    )

    assert answer.text == "Stock\n\nLow:\n• flour\n    • rye\n• salt\n\n3. call\n4. pay\n\nsoon\n\nmake order\ndone"
    assert [(span.style, answer.text[span.start : span.end]) for span in answer.spans] == [
        *(("bold", "Stock"), ("bold", "flour"), ("blockquote", "soon"), ("pre", "make order")),
        ("strikethrough", "done"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        *("2*3*4 = 24", "see __init__.py", "rm logs/*/old/*", "<div>\nhidden\n</div>", "a || b || c", "AT&amp;T"),
        *("[1]: https://example.com/source", '[a](https://example.com "the title")', "> " * 30 + "deep", "***bold"),
        *("| a | b |\n|---|---|\n| 1 | 2 |", r"\\server\share", r"C:\Users\_ana\.ssh", "#", "```"),
    ],
)
def test_what_only_looks_like_markdown_stays_as_it_was_written(text):
    assert from_markdown(text).text == text


@given(markdown)
def test_markdown_never_loses_a_word_and_its_spans_stay_inside(source):
    result = from_markdown(source)
    without_languages = re.sub(r"(```|~~~).*", "", source)

    assert all(word in result.plain().text for word in re.findall("one|two|é", without_languages))
    assert all(0 <= span.start < span.end <= len(result.text) for span in result.spans)


@given(markdown, st.integers(4, 30), st.integers(4, 8))
def test_parts_fit_and_keep_every_character_with_its_formatting(source, max_units, max_spans):
    def styled_characters(piece):
        return [
            (character, [(span.style, span.url) for span in piece.spans if span.start <= place < span.end])
            for place, character in enumerate(piece.text)
            if not character.isspace()
        ]

    whole = from_markdown(source)
    parts = list(split(whole, max_units, max_spans))

    assert all(part.text.strip() and utf16_length(part.text) <= max_units for part in parts)
    assert [pair for part in parts for pair in styled_characters(part)] == styled_characters(whole)
    assert load(dump(parts)) == parts


@pytest.mark.parametrize("character", ["🇪🇸", "👍🏽", "e\u0301", "👩‍💻", "1️⃣"])
def test_no_cut_goes_through_a_character_of_several_code_points(character):
    for max_units in range(96, 104):
        assert not any(part.text.replace(character, "") for part in split(RichText(character * 90), max_units))


def test_signs_that_say_added_and_removed_are_not_made_into_bullets():
    assert from_markdown("+ rye\n- salt").text == "+ rye\n- salt"


def test_plain_text_keeps_the_marks_that_carry_meaning():
    answer = from_markdown("**Rye** is ~~$10~~ $8\n\n> 5 left\n> [Order](https://a.example/x)")

    assert answer.plain().text == "Rye is ~~$10~~ $8\n\n> 5 left\n> Order (https://a.example/x)"

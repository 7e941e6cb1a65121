import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.spec.frontmatter import parse_front_matter


@pytest.mark.parametrize(
    ("written", "meaning"),
    [
        ("Use when: an order is late", "Use when: an order is late"),
        ("Tickets like #5", "Tickets like #5"),
        ('"Quoted: as YAML"', "Quoted: as YAML"),
        ('"Half" quoted', '"Half" quoted'),
        (">-\n  Folded over\n\n  lines", "Folded over lines"),
        ("Plain over\n  two lines", "Plain over two lines"),
        ("[Beta] Orders", "[Beta] Orders"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_description_loads_however_it_is_written(written, meaning, newline):
    prose = parse_front_matter(f"---\ndescription: {written}\nName: orders\n---\n\nBody.\n".replace("\n", newline))

    assert (prose.text("description"), prose.text("name"), prose.body) == (meaning, "orders", "Body.")


@pytest.mark.parametrize("written", ["a, b", "[a, b]", "\n  - a\n  - b", "\n- a\n# No more\n- b", "a, b  # Just these"])
def test_names_may_be_a_list_or_between_commas(written):
    assert parse_front_matter(f"---\nskills: {written}\n---\n").names("skills") == ("a", "b")


@pytest.mark.parametrize(
    "text", ["# Title\n\n---\nname: x\n---", "---\nJust a rule.\n---\nText", "---\nname: unclosed"]
)
def test_text_without_front_matter_is_all_body(text):
    assert parse_front_matter(text).body == text


@given(st.text("a:-#\"'[{|>*& \n\t", max_size=30))
def test_no_front_matter_costs_the_body(noise):
    assert parse_front_matter(f"---\nname: x\nother: {noise}\n---\nBody").body.endswith("Body")

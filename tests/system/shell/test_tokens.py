import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.system.shell import candidate_paths, files_run_by
from apx.system.shell.tokens import tokenize

TEXT = st.text("ab é\t\n'\"\\;&|()<>$`#=/*", max_size=6)


def escaped(text):
    return "".join(f"\\{character}" for character in text)


def double_quoted(text):
    return '"' + text.translate({ord(special): f"\\{special}" for special in '"$`\\'}) + '"'


PART = st.one_of(
    st.sampled_from(["a", "a#b", "x=1", r'"\a"', '"a\\\nb"']),
    TEXT.map(shlex.quote),
    TEXT.map(escaped),
    TEXT.map(double_quoted),
)
WORD = st.lists(PART, min_size=1, max_size=4).map("".join)


@given(st.lists(WORD, max_size=8))
def test_words_lose_their_quotes_as_they_do_in_the_shell(words):
    arguments = f"first {' '.join(words)} # it's a comment"

    printed = subprocess.check_output(["/bin/sh", "-c", rf"printf '%s\0' {arguments}"]).decode()

    assert [token.value for token in tokenize(arguments) if token.kind == "word"] == printed.split("\0")[:-1]


@given(st.text("ab '\"\\;&|()<>$#=", max_size=8), st.sampled_from([shlex.quote, escaped, double_quoted]))
def test_a_script_is_found_however_its_name_is_quoted(name, quote):
    path = f"notes/my{name}job"
    command = f"sh {quote(path)}"

    assert path in candidate_paths(command)
    assert f"my{name}job" in files_run_by(command)
    assert f"my{name}job" in files_run_by(f"sh -c {quote(command)}")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("a 2>&1|b", "word:a redirection:2>& word:1 separator:| word:b"),
        ("a2>b #c;d\ne", "word:a2 redirection:> word:b comment:#c;d separator:\n word:e"),
        ("a \\\n b", "word:a word:b"),
        ("it's; b", "word:it unclosed:' word:s separator:; word:b"),
    ],
)
def test_text_is_split_into_words_and_operators(command, expected):
    assert " ".join(f"{token.kind}:{token.text}" for token in tokenize(command)) == expected

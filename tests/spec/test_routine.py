import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.errors import InvalidFileError
from apx.spec.routine import Routine, load_routine

CLEAN = "schedule: daily at 08:30\naction: message\ntext: Olá\nanchor: true\n"


def load(text, file="a.yaml"):
    return load_routine(text if isinstance(text, bytes) else text.encode(), file)


def problems(text, file="a.yaml"):
    with pytest.raises(InvalidFileError) as raised:
        load(text, file)
    return [str(problem) for problem in raised.value.problems]


@pytest.mark.parametrize("text", ["8:30", "no", "on", "1.10", "2027-03-01", "007", "1e3", "true"])
def test_a_scalar_stays_the_text_that_it_is(text):
    routine = load(f"name: {text}\naction: message\ntext: {text}\nenv: {{A: {text}}}")
    assert routine.name == routine.text == routine.env["A"] == text


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("a.yaml", CLEAN.replace("\n", "\r\n")),
        ("a.yaml", "\ufeff" + CLEAN),
        ("a.yaml", f"---\n{CLEAN}...\n"),
        ("a.yaml", f"# It's a comment\n$schema: x.json\n{CLEAN}pre:\npost: ~\n---\n"),
        ("a.yaml", "Schedule: DAILY at 8:30   \nACTION: Message\ntext: 'Olá' # it's #1\nanchor: Yes\nenabled: on"),
        ("a.yaml", "schedule: daily at 8:30\naction: message\ntext: Olá  # a comment\nanchor: ON\ntimeout: 600 s"),
        (
            "a.json",
            '{"schedule": "daily at 8:30", "action": "message", "text": "Ol\\u00e1", "anchor": true, "pre": null}',
        ),
        (
            "a.JSON",
            '\ufeff{\r\n\t"schedule": "daily at 8:30", // when\r\n'
            '\t"action":"message", "text": "Olá", "anchor": "yes",\r\n}',
        ),
    ],
)
def test_a_file_as_people_save_it_means_the_same_as_a_clean_one(file, text):
    assert load(text, file).canonical() == load(CLEAN).canonical()


def test_json_strings_are_left_whole():
    assert load(r'{"prompt": "\ud83d\ude00 http://x/*y*/ ,] \\ud83d", "name": 1.10}', "a.json") == Routine(
        prompt="😀 http://x/*y*/ ,] \\ud83d", name="1.10"
    )


def test_a_schedule_may_be_a_map():
    assert load("prompt: x\nschedule: {kind: every, minutes: 120}").schedule == "every 2h"
    assert load('{"prompt": "x", "schedule": {"kind": "cron", "cron": "0 9 * * 1"}}', "a.json").schedule == "0 9 * * 1"


def test_every_problem_is_reported_at_once_with_its_line():
    assert problems("name: x\npromt: hi\nschedule: every 2m\ncommand: ls\nname: y\ntools:\n  wrte: [a]\n") == [
        "a.yaml:2: `promt` is not a key here. Did you mean `prompt`?",
        "a.yaml:3: `every 2m` is too often: the shortest interval is 5 minutes.",
        "a.yaml:4: `command` does not go with `action: agent`: remove it, or set `action: shell`.",
        "a.yaml:5: `name` is already set on line 1: keep one.",
        "a.yaml:7: `wrte` is not a key here. Did you mean `write`?",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "schedule: */5 * * * *",
        "schedule: * * * * *",
        "schedule: @daily",
        "name: {{pre_output}}",
        "name: {{pre_output}} is low",
        "name: Note: this",
        "name: Order #5 is late",
        "name: Order # 5 is late",
        "name: &more things",
        'pre: echo "a #b"',
        "pre: ! grep -q x file",
        "pre: [ -f x ] && echo y",
        "name: [urgent]",
    ],
)
def test_a_value_that_yaml_would_misread_is_told_to_take_quotes(line):
    (problem,) = problems(f"prompt: hi\n{line}\n")
    assert problem.startswith("a.yaml:2: ")
    assert "in quotes" in problem


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("a.yaml", "# nothing\n", "1: This file is empty"),
        ("a.json", " ", "1: This file is empty"),
        ("a.yaml", "name: a\n<<<<<<< HEAD\nprompt: b\n", "2: This file is half merged"),
        ("a.yaml", "prompt: a\ntools:\n\tread: [a]\n", "3: YAML cannot be indented with tabs"),
        ("a.yaml", "```yaml\nprompt: a\n```\n", "1: This was pasted with its Markdown fence"),
        ("a.json", '```json\n{"prompt": "a"}\n```\n', "1: This was pasted with its Markdown fence"),
        ("a.yaml", "name:\xa0a\nprompt: b\n", "1: This line has a no-break space"),
        ("a.yaml", "name: a\nprompt:\xa0b\n", "2: This line has a no-break space"),
        ("a.yaml", "prompt: a\nenv:\n\xa0\xa0A: b\n", "3: This line has a no-break space"),
        ("a.yaml", "prompt: |\n\xa0\xa0Look.\n", "2: This line has a no-break space"),
        ("a.json", '{\n\xa0\xa0"prompt": "a"}', "2: This line has a no-break space"),
        ("a.yaml", "prompt: a\n---\nprompt: b\n", "3: A second document"),
        ("a.yaml", "prompt: a\nenv:\n  COLOR: #fff\n", "3: YAML drops everything"),
        ("a.yaml", "prompt: a\nname: !%c0%80 b\n", "2: YAML reads a value that starts with `!`"),
        ("a.yaml", "- prompt: a\n", "1: The file must be a map"),
        ("a.yaml", "prompt: a\nPrompt: b\n", "1: `prompt` is set twice"),
        ("a.yaml", "name: a\nprompt: olá".encode("latin-1"), "2: This is not UTF-8"),
        ("a.yaml", "prompt: a".encode("utf-16"), "1: This is not UTF-8"),
        ("a.yaml", "prompt: a\ncall: output\n", "2: `call: output` looks at the result of `pre`"),
        ("a.yaml", "prompt: a\ntimeout: 30\n", "2: `30` is not a length of time"),
        ("a.yaml", "prompt: a\ntimezone: Europe/Madird\n", "2: `Europe/Madird` is not a time zone. Did you mean"),
        ("a.yaml", "prompt: a\nwebhook: hunter2\n", "2: Write this as secret://NAME"),
        ("a.yaml", "prompt: a\ntools: {write: [../x]}\n", "2: `../x` is outside the project"),
        ("a.json", '{"prompt": "a",\n"prompt": "b"}', "2: `prompt` is already set on line 1"),
        ("a.json", '{"prompt": "a"\n"name": "b"}', "2: This is not valid JSON"),
        ("a.json", '{"prompt": "\\ud83d"}', "1: A `\\u` escape"),
    ],
)
def test_a_bad_file_is_refused_with_the_line_and_the_cause(file, text, expected):
    assert problems(text, file)[0].startswith(f"{file}:{expected}")


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("file", "text", "limit"),
    [
        pytest.param("a.yaml", "prompt: " + "x" * 256 * 1024, "256 KiB", id="size"),
        pytest.param("a.yaml", "env: " + "[" * 100_000, "20 levels", id="yaml nesting"),
        pytest.param("a.json", "[" * 100_000 + "]" * 100_000, "20 levels", id="json nesting"),
        pytest.param("a.yaml", LAUGHS, "aliases", id="aliases"),
    ],
)
def test_input_past_a_limit_is_refused_by_that_limit(file, text, limit):
    assert limit in problems(text, file)[0]


PIECES = st.sampled_from(
    [*Routine.model_fields, *"[]{}:,-&*!|>#'\"\\\n\n\t a1", ": ", ": ", "\n  ", "<<", "null", "\\u0000", "\x85"]
)


@given(
    st.binary() | st.lists(PIECES).map(lambda pieces: "".join(pieces).encode()), st.sampled_from(["a.yaml", "a.json"])
)
def test_any_bytes_are_a_routine_or_a_list_of_problems(content, file):
    with contextlib.suppress(InvalidFileError):
        routine = load(content, file)
        assert Routine.model_validate_json(routine.canonical()) == routine


VALUES = st.recursive(
    st.sampled_from(["x", "1", "", "off", "5m", True, 3, -1.5]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["kind", "read", "A"]), inner, max_size=2)
    ),
)


@given(st.dictionaries(st.sampled_from(list(Routine.model_fields)), VALUES, max_size=4))
def test_a_value_of_any_shape_under_any_key_is_accepted_or_explained(keys):
    with contextlib.suppress(InvalidFileError):
        routine = load(json.dumps({"prompt": "x"} | keys), "a.json")
        assert Routine.model_validate_json(routine.canonical()) == routine

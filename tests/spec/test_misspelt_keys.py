"""A misspelt key is reported without the problems that follow from it."""

import pytest

from apx.errors import InvalidFileError
from apx.spec.config import parse_config
from apx.spec.routine import load_routine


@pytest.mark.parametrize(
    ("load", "text", "keys"),
    [
        (load_routine, "acton: shell\ncommand: ls", ["acton"]),
        (load_routine, "action: shell\ncomand: ls", ["comand"]),
        (load_routine, "prompt: Look.\ncall: output\npree: ls", ["pree"]),
        (load_routine, "action: shell\nshedule: hourly", ["command", "shedule"]),
        (parse_config, "models: {default: {nme: big}}", ["models.default.nme"]),
    ],
)
def test_only_causes_are_listed(load, text, keys):
    with pytest.raises(InvalidFileError) as raised:
        load(text.encode(), "file.yaml")

    assert [problem.key for problem in raised.value.problems] == keys

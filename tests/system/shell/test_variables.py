import pytest

from apx.system.shell.variables import may_read


@pytest.mark.parametrize(
    ("command", "script", "expected"),
    [
        ("touch done && date >> log", None, False),
        ("./go.sh", "#!/usr/bin/env bash\n# Mark it.\nset -e\nif [ -e a ]; then\n  rm a\nfi\n", False),
        ("./go.sh", "#!/bin/sh\npython3 save.py\n", True),
        ("./go.sh", "#!/usr/bin/python3\nimport save\n", True),
        ("./go.sh", "", True),
        ('echo "$APX_X"', None, True),
        ("env | sort", None, True),
        ("echo $(my-own-tool)", None, True),
        ("~/bin/save", None, True),
        ("python3 -m save", None, True),
        ("make", None, True),
    ],
)
def test_only_a_command_whose_every_program_is_known_is_said_not_to_read(command, script, expected):
    assert may_read("APX_X", command, {} if script is None else {"go.sh": script}) == expected

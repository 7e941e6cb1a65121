import base64

import pytest

from apx.system.secrets import Redactor


@pytest.mark.parametrize("user", ["al", "ana", "anna"])
def test_a_password_is_masked_inside_basic_auth(user):
    header = base64.b64encode(f"{user}:correct-horse-battery".encode()).decode()

    before, mark, after = Redactor(["correct-horse-battery"])(header).partition("[secret]")

    assert mark
    assert len(before) <= 7
    assert len(after.rstrip("=")) <= 1


def test_a_command_that_prints_a_secret_in_base64_does_not_reveal_it(apx, project):
    apx.ok("secrets", "set", "key", stdin="0123456789" * 10)
    command = 'printf %s "$KEY" | base64; echo "$KEY" | base64'
    project.routine("job", action="shell", command=command, env={"KEY": "secret://key"})
    apx.ok("apply")

    assert apx.json("routines", "run", "job")["output"].split() == ["[secret]", "[secret]Qo="]

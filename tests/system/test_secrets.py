import base64
import json
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.system.output import BoundedBuffer
from apx.system.secrets import Redactor


def test_a_secret_is_stored_privately_and_never_shown(apx):
    apx.ok("secrets", "set", "shop", stdin="hunter2-value\n")

    file = apx.home / "state" / "secrets" / "shop"
    assert file.read_text() == "hunter2-value"
    assert (stat.S_IMODE(file.stat().st_mode), stat.S_IMODE(file.parents[1].stat().st_mode)) == (0o600, 0o700)
    assert apx.json("secrets") == [{"name": "shop"}]
    apx.ok("secrets", "rm", "shop")
    assert apx.json("secrets") == []


def test_a_name_cannot_lead_out_of_the_folder(apx):
    assert "cannot name a secret" in apx("secrets", "set", "../x", stdin="value").err


def test_a_value_is_masked_in_json_and_in_a_url():
    assert Redactor(['p"ss w/rd'])(json.dumps('p"ss w/rd') + " p%22ss%20w%2Frd") == '"[secret]" [secret]'


@given(st.integers(0, 120), st.integers(0, 120))
def test_no_part_of_a_secret_survives_a_cut(before, after):
    output = BoundedBuffer(Redactor(["XXXXXXXXXXXX"]), limit=100)
    output.add(b"." * before + b"XXXXXXXXXXXX" + b"." * after)
    assert "X" not in output.text()


def test_wherever_a_cut_falls_it_leaves_no_part_of_a_secret():
    redact = Redactor(["QWERTY-ÑÜ", "Ü12345"])
    for padding in range(30):
        output = BoundedBuffer(redact, limit=40)
        output.add(f"{'.' * padding}QWERTY-ÑÜ{'.' * 60}QWERTY-ÑÜ{'.' * padding}".encode())
        assert not set(output.text()) & set("QWERTY-ÑÜ")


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

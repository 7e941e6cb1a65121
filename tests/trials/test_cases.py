import json
import shutil

import jsonschema
import pytest
import yaml

from tests.support.apx import EXAMPLES, REPOSITORY
from tests.support.models import call, error
from tests.trials.conftest import change_ledger, in_turn, snapshot

FILE = ".apc/tests/job.yaml"
CASES = """
    # The days that matter.
    - {name: an ordinary day, pre_output: "3 orders, all paid", expect: quiet}
    - {name: a large refund, pre_output: "refund 900 to order 114", expect: notice, mentions: [114]}
    - {name: no orders, pre_output: "", expect: quiet}
"""


@pytest.fixture
def job(agent, project):
    project.routine("job", prompt="Look: {{pre_output}}", pre="touch ran", call="output")
    project.file(FILE, CASES)


def test_cases_run_with_no_ledger_and_leave_none(job, apx, project, model):
    model.script("Order 114 was refunded.", when="refund")

    assert apx.ok("test").out.endswith("3 passed, 0 failed; 220 tokens.\n")
    assert not list(apx.home.rglob("ledger*"))
    assert not (project.folder / "ran").exists()


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("A refund.", "It should mention `114`, and said: A refund."),
        ("SKIP", "It should speak, and stayed quiet"),
        (error(400), "It failed"),
        (call("read_file", path="a"), 'no result in the case\'s `calls`: read_file {"path": "a"}'),
    ],
)
def test_a_case_that_fails_says_why(job, apx, model, reply, reason):
    model.script(reply, when="refund")

    tested = apx("test", "job")

    assert tested.exit_code == 1
    assert reason in tested.out
    assert "2 passed, 1 failed" in tested.out


def test_repeating_shows_how_often_each_case_holds(job, apx, model):
    model.script("SKIP", "114.", when="refund")

    assert "FAIL job: a large refund  (held 3 of 4 times)" in apx("test", "--repeat", 4).out


def test_a_kept_run_passes_as_a_case_and_is_sent_the_same(agent, apx, project, model):
    project.file("today", "  no: 1.10\n\ttab \x07 é\n\nend")
    project.file("stock.csv", "flour,2\n\n")
    project.file(FILE, "# Mine.\n- {name: calm, expect: quiet}")
    keys = {"pre": "cat today", "memory": True}
    agent.run(call("remember", notes="Seen."), "Earlier.", **keys)
    read = call("read_file", path="stock.csv", offset=0)
    run = agent.run(read, "Low.", **keys)

    assert "real input" in apx.ok("runs", "keep", run.id).out
    assert "already has" in apx("runs", "keep", run.id).err
    change_ledger(apx, "UPDATE runs SET not_useful = 1")
    model.script("SKIP")
    model.script(read, "Low.", when="Seen.")
    before = snapshot(apx, project.folder)
    apx.ok("test")

    assert model.asked("Seen.")[-1].body["messages"] == run.requests[-1].body["messages"]
    assert snapshot(apx, project.folder) == before
    assert "`expect: quiet`" in apx.ok("runs", "keep", 1).out
    assert (project.folder / FILE).read_text().startswith("# Mine.\n")


def test_a_run_with_no_answer_is_not_kept(agent, apx):
    skipped = agent.run(pre="true", call="output")
    failed = agent.run(error(400))

    assert "called no model" in apx("runs", "keep", skipped.id).err
    assert "no answer to expect" in apx("runs", "keep", failed.id).err


def test_check_finds_mistakes_in_cases(job, apx, project):
    project.file(FILE, "- {name: a, expect: quiet, mentions: x}\n- {name: b, expect: loud, pre_outptu: x}\n")
    project.file(".apc/tests/gone.yaml", "name: a\n")

    problems = apx("check").err

    assert "job.yaml:1: A quiet run mentions nothing" in problems
    assert "job.yaml:2: `expect` cannot be `loud`" in problems
    assert "`pre_outptu` is not a key here. Did you mean `pre_output`?" in problems
    assert "There is no routine `gone`" in problems
    assert "must be a list of cases" in problems


def test_the_examples_cases_fit_the_schema_and_catch_a_model_that_never_speaks(agent, apx, project):
    schema = json.loads((REPOSITORY / "schemas/cases.schema.json").read_text())
    expected = []
    for file in sorted((EXAMPLES / "tests").iterdir()):
        cases = yaml.safe_load(file.read_text())
        jsonschema.validate(cases, schema)
        expected += [case["expect"] == "quiet" for case in cases]
        project.file(f".apc/tests/{file.name}", file.read_bytes())
        shutil.copy(EXAMPLES / "routines" / file.name, project.routines)

    assert [case["passed"] for case in apx.json("test")] == expected
    assert set(expected) == {True, False}


@pytest.mark.parametrize(
    ("in_case", "in_call", "exit_code"), [({}, {"offset": 0}, 0), ({"offset": 0}, {}, 0), ({}, {"offset": 9}, 1)]
)
def test_an_argument_at_its_default_is_the_same_as_none(agent, apx, project, model, in_case, in_call, exit_code):
    recorded = {"tool": "read_file", "arguments": {"path": "stock.csv", **in_case}, "result": "flour,90"}
    project.routine("job", prompt="Look.")
    project.file(FILE, json.dumps([{"name": "plenty", "expect": "quiet", "calls": [recorded]}]))
    model.script(in_turn(call("read_file", path="stock.csv", **in_call), "SKIP"))

    assert apx("test").exit_code == exit_code


PLANTED = ["ghp_a1B2c3D4e5F6g7H8i9J0", "tr0ub4dor&3", "0f9e8d7c6b5a", "hunter22", "later-a-secret1"]
ORDINARY = 'pass=12 fail=0 {"key": "SHOP-1234"} commit 9f8e7d6c5b4a39281706f5e4d3c2b1a0'


def test_a_kept_run_has_no_credential_and_still_passes(agent, apx, project, model):
    lines = [f"got {PLANTED[0]}", f'{{"password": "{PLANTED[1]}"}}', f"api_key: {PLANTED[2]}"]
    project.file("today", "\n".join([*lines, f"postgres://ana:{PLANTED[3]}@db", PLANTED[4], ORDINARY]))
    project.file("log.txt", f"Refused {PLANTED[2]}.")
    read = call("read_file", path="log.txt")
    run = agent.run(read, "Low.", pre="cat today")
    apx.ok("secrets", "set", "later", stdin=PLANTED[4])

    apx.ok("runs", "keep", run.id)

    kept = (project.folder / ".apc/tests/job.yaml").read_text()
    assert [value for value in PLANTED if value in kept] == []
    assert ORDINARY in kept
    model.script(read, "Low.")
    apx.ok("test")

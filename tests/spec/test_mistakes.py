import json

import pytest

from apx.errors import InvalidFileError
from apx.spec.routine import Routine, load_routine

MISTAKES = [
    ({"text": "{{pre_ouput}}"}, "write `{{pre_output}}`"),
    ({"text": "{{ Last success }}"}, "write `{{last_success}}`"),
    ({"text": "{{pre_output}}" * 15_000}, "15,000 placeholders"),
    ({"text": "x", "schedule": "*/90 * * * *"}, "write `every 90m`"),
    ({"text": "x", "schedule": {"kind": "cron", "cron": "0 */36 * * *"}}, "write `every 36h`"),
    ({"text": "x", "env": {"PATH": "$HOME/bin:$PATH"}}, "export PATH="),
    ({"text": "x", "env": {"PYTHONPATH": "lib:${PYTHONPATH}"}}, "export PYTHONPATH="),
]


def load(keys):
    return load_routine(json.dumps({"action": "message", **keys}).encode(), "job.json")


@pytest.mark.parametrize(("keys", "advice"), MISTAKES)
def test_a_likely_mistake_is_refused_in_a_file_and_still_opens_if_stored(keys, advice):
    with pytest.raises(InvalidFileError) as refusal:
        load(keys)
    assert advice in str(refusal.value)
    assert Routine.model_validate_json(json.dumps({"action": "message", **keys})).text == keys["text"]


def test_what_only_resembles_a_mistake_is_accepted():
    assert load(
        {"text": "{{ PRE_OUTPUT }} {{name}} {{.State}}", "schedule": "*/60 */24 * * *", "env": {"A": "pa$word"}}
    )


def test_a_stored_text_with_too_many_placeholders_fails_its_run(apx, project, workspace):
    project.routine("job", action="message", pre="seq 20000", text="many")
    apx.ok("apply")
    workspace.ledger.execute("UPDATE routines SET spec = replace(spec, 'many', ?)", "{{pre_output}}" * 15_000)

    assert "15,000 placeholders" in apx.json("routines", "run", "job")["error"]

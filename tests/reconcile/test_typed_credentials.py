import json

import pytest

TYPED = ["ghp_a1B2c3D4e5F6g7H8i9J0", "tr0ub4dor", "s3cr3t-in-a-script", "0f9e8d7c6b5a", "hunter22"]


@pytest.mark.parametrize("options", [("--base", "HEAD"), ("--base", "HEAD", "--json"), ("--markdown",)])
def test_a_plan_for_a_pull_request_masks_credentials_that_were_typed_in(apx, project, options):
    project.routine("job", action="shell", command="true")
    project.commit()
    apx.ok("apply")
    project.script("sync.sh", f"API_TOKEN={TYPED[2]}\nlogin(token=settings.api_token)")
    command = f"curl -H 'Authorization: Bearer {TYPED[0]}' -u ana:{TYPED[4]} x\nPASSWORD=\"$(fetch it)\" ./sync.sh"
    project.routine("job", action="shell", pre=f"psql postgres://ana:{TYPED[1]}@db/shop", command=command)
    project.file(".apc/mcps.json", json.dumps({"crm": {"command": "crm", "args": ["--api-key", TYPED[3]]}}))

    shown = apx.ok("diff", *options).out

    assert [value for value in TYPED if value in shown] == []
    assert "$(fetch it)" in shown
    assert "token=settings.api_token" in shown


def test_check_masks_a_credential_that_an_error_quotes(apx, project):
    project.routine("job", action="shell", command="true", schedule=TYPED[0])

    assert "[secret]" in apx("check").err
    assert TYPED[0] not in apx("check", "--json").text

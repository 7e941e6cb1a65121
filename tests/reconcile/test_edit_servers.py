import json

import pytest


@pytest.mark.parametrize(
    "arguments",
    [
        ["--url", "https://crm.example/mcp?api_key=0f9e8d7c6b5a&team=1"],
        ["--", "crm", "--api-key", "0f9e8d7c6b5a", "--token", "secret://mine", "--key", "${env:CRM_KEY}"],
        ["--", "crm", "postgres://ana:0f9e8d7c6b5a@db/shop"],
        ["--env", "DATABASE_URL=postgres://ana:0f9e8d7c6b5a@db/shop", "--", "crm"],
    ],
)
def test_a_credential_anywhere_in_a_new_server_becomes_a_secret(apx, project, workspace, arguments):
    apx.ok("apply")
    apx.ok("mcps", "add", "crm", *arguments)

    [name] = workspace.secrets.names()
    text = json.dumps(json.loads((project.folder / ".apc/mcps.json").read_text()))
    assert workspace.secrets.get(name) == "0f9e8d7c6b5a"
    assert "0f9e8d7c6b5a" not in text
    assert arguments[1].removeprefix("DATABASE_URL=") in text.replace(f"secret://{name}", "0f9e8d7c6b5a")

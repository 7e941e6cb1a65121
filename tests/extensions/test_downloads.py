import json

import pytest


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("npx -y @acme/crm", "WARNING: server crm fetches `@acme/crm` with `npx`, at no exact version"),
        ("npx -y crm@latest --peer other@1.2.3", "WARNING: server crm fetches `crm@latest`"),
        ("npx crm@^1.2.3", "WARNING: server crm fetches `crm@^1.2.3`"),
        ("uvx --with other==1.0 crm", "WARNING: server crm fetches code with `uvx`"),
        ("npx -y @acme/crm@1.2.3", "note: server crm fetches `@acme/crm@1.2.3`"),
        ("uvx --from crm==1.2 crm-server", "note: server crm fetches `crm==1.2`"),
    ],
)
def test_a_review_says_what_a_server_downloads_and_whom_it_reaches(apx, project, command, said):
    program, *args = command.split()
    manifest = {"id": "crm", "name": "CRM", "version": "1", "mcp": {"crm": {"command": program, "args": args}}}
    folder = project.file("crm/apx-extension.json", json.dumps(manifest)).parent

    for verb in ("inspect", "install"):
        shown = apx.ok("extensions", verb, folder).out
        assert said in shown
        assert "every routine that does not list `tools.servers`" in shown

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.errors import ApxError, InvalidFileError
from apx.spec.interpolation import Interpolator
from apx.spec.servers import Server, load_servers
from apx.system import scripts
from apx.system.secrets import Secrets

URL = "https://crm.example/mcp"


def load(entry):
    return load_servers(json.dumps({"mcpServers": {"crm": entry}}).encode(), "mcps.json")["crm"]


def problems(text):
    with pytest.raises(InvalidFileError) as refusal:
        load_servers(text.encode(), "mcps.json")
    return [(problem.line, problem.message) for problem in refusal.value.problems]


@pytest.mark.parametrize(
    ("entry", "meaning"),
    [
        ({"type": "stdio", "command": "crm", "args": [1, True]}, {"command": "crm", "args": ["1", "true"]}),
        ({"command": "npx -y 'my crm'"}, {"command": "npx", "args": ["-y", "my crm"]}),
        ({"command": "/Applications/My App/crm"}, {"command": "/Applications/My App/crm"}),
        ({"command": "crm", "autoApprove": [], "alwaysAllow": ["x"], "disabled": False}, {"command": "crm"}),
        ({"command": "crm", "disabled": True, "enabled": True}, {"command": "crm", "enabled": False}),
        ({"command": "crm", "envFile": ".env"}, {"command": "crm", "env_file": ".env"}),
        ({"command": "crm", "disabledTools": ["rm"]}, {"command": "crm", "exclude_tools": ["rm"]}),
        ({"serverUrl": URL}, {"url": URL}),
        ({"httpUrl": URL}, {"url": URL, "type": "http"}),
        ({"url": URL, "type": "streamable-http"}, {"url": URL, "type": "http"}),
        ({"url": URL, "type": "streamableHttp"}, {"url": URL, "type": "http"}),
        ({"url": URL, "transport": "SSE"}, {"url": URL, "type": "sse"}),
        ({"url": "${CRM_URL:-http://localhost}/mcp"}, {"url": "${CRM_URL:-http://localhost}/mcp"}),
    ],
)
def test_every_dialect_comes_to_one_form_that_reads_back(entry, meaning):
    server = load(entry)

    assert json.loads(server.canonical()) == meaning
    assert Server.model_validate_json(server.canonical()) == server


def test_a_file_from_vs_code_loads_with_its_comments_and_inputs():
    text = '\ufeff{\r\n// Ours\r\n"inputs": [{"id": "key"}],\r\n"servers": {"crm": {"command": "crm",},},}'

    assert list(load_servers(text.encode(), "mcps.json")) == ["crm"]


@pytest.mark.parametrize(
    ("timeout", "seconds"),
    [(30, 30), (3600, 3600), (5000, 5), (60_000, 60), ("7200s", 7200), ("2h", 7200), ("3000ms", 3), ("10", 10)],
)
def test_a_timeout_may_be_in_seconds_or_milliseconds(timeout, seconds):
    assert load({"command": "crm", "timeout": timeout}).seconds == seconds


@pytest.mark.parametrize("key", ["tools", "enabledTools"])
def test_another_clients_list_of_allowed_tools_is_kept_to(key):
    assert load({"command": "crm", key: ["search"]}).include_tools == ("search",)
    assert load({"command": "crm", key: []}).include_tools == ()
    assert load({"command": "crm", key: ["*"]}).include_tools is None


@pytest.mark.parametrize("timeout", [7200, 18_000, 86_400])
def test_a_timeout_that_may_be_either_is_refused_unless_it_is_applied_already(timeout):
    with pytest.raises(InvalidFileError, match=f'write "{timeout}s" or "{timeout}ms"'):
        load({"command": "crm", "timeout": timeout})
    assert Server.model_validate_json(f'{{"command": "crm", "timeout": {timeout}.0}}').seconds == timeout / 1000


def test_every_problem_is_reported_on_its_line():
    found = problems("""{"mcpServers": {
        "a": {"args": []},
        "b": {"command": "b",
              "disable": true},
        "c": {"url": "crm.example"},
        "d": {"command": "d",
              "args": "--all"},
        "e": "e"
    }}""")

    assert [line for line, _ in found] == [2, 4, 5, 7, 8]
    assert "Did you mean `disabled`?" in found[1][1]


@pytest.mark.parametrize(
    "text", ["", "[]", '{"mcpServer": {"crm": {"command": "crm"}}}', '{"servers": {}, "mcpServers": {}}']
)
def test_a_file_that_might_be_misread_as_having_no_servers_is_refused(text):
    assert "mcpServers" in problems(text)[0][1]


def test_a_servers_scripts_are_found_from_its_own_folder(project):
    project.file("tools/crm server.py", "pass")
    server = load({"command": "python", "args": ["crm server.py"], "cwd": "${workspaceFolder}/tools"})

    found = scripts.hash_scripts(project.folder, scripts.candidate_paths(server.commands))
    assert "tools/crm server.py" in dict(found.hashes)


def test_the_summary_shows_all_that_runs_but_no_written_key():
    env = {"NODE_OPTIONS": "-r x", "API_KEY": "sk-written-out", "TOKEN": "secret://crm"}

    assert (
        load({"command": "crm", "env": env}).summary == "API_KEY='[secret]' NODE_OPTIONS='-r x' TOKEN=secret://crm crm"
    )


def test_references_are_filled_once_and_private_values_are_noted(tmp_path, monkeypatch):
    secrets = Secrets(tmp_path / "secrets")
    secrets.set("crm", "${HOME}")
    monkeypatch.setenv("CRM_KEY", "secret://crm")
    monkeypatch.setenv("HOME", "/home/ana")
    fill = Interpolator(secrets, tmp_path)

    assert fill("secret://crm ${input:crm} ${env:CRM_KEY} ${CRM_KEY}") == "${HOME} ${HOME} secret://crm secret://crm"
    assert fill("${UNSET:-eu} ${userHome} ${env:HOME} ${workspaceFolder} $1") == f"eu /home/ana /home/ana {tmp_path} $1"
    assert fill.values_to_redact == {"secret://crm"}
    with pytest.raises(ApxError, match="UNSET is not set"):
        fill("${env:UNSET}")


_KEYS = st.sampled_from(["command", "args", "env", "url", "headers", "type", "disabled", "timeout", "cwd", "x"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8) | st.sampled_from([URL, "a 'b", "stdio"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@given(st.dictionaries(_KEYS, _VALUES, max_size=3), st.sampled_from([{"command": "crm"}, {"url": URL}]))
def test_any_entry_is_refused_clearly_or_reads_back_the_same(entry, kind):
    with contextlib.suppress(InvalidFileError):
        server = load(kind | entry)
        assert Server.model_validate_json(server.canonical()) == server

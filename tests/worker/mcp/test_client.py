import json
import subprocess
import sys

import pytest

from tests.support.agents import SDK_SERVER, declare, plain, survivors
from tests.support.apx import wait_for
from tests.support.models import call

TOKEN = "open-sesame-1234"


@pytest.fixture(scope="module")
def web_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    (folder / "stock.csv").write_text("flour,2")
    with subprocess.Popen([sys.executable, SDK_SERVER, "web"], cwd=folder, stdout=subprocess.PIPE) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


@pytest.mark.parametrize(
    ("path", "kind"), [("mcp", {"type": "http"}), ("mcp", {}), ("sse", {"type": "sse"}), ("sse", {})]
)
def test_a_remote_server_works_over_either_transport_and_cannot_send_too_much(
    agent, apx, project, web_server, path, kind
):
    apx.ok("secrets", "set", "files", stdin=TOKEN)
    declare(
        project, files={"url": f"{web_server}/{path}", "headers": {"Authorization": "Bearer ${input:files}"}, **kind}
    )
    large = [("files__large", {"size": 17_000_000})] if kind else []

    stock, missing, *too_much = agent.use(("files__read_file", {"path": "stock.csv"}), ("files__read_file", {}), *large)

    assert (stock.text, missing.kind) == ("flour,2", "refused")
    assert [(result.kind, "16 MiB" in result.text) for result in too_much] == [("refused", True)] * len(large)


def test_a_remote_server_that_refuses_the_token_says_so(agent, project, web_server):
    declare(project, files={"url": f"{web_server}/mcp"})

    assert "refused the credentials" in agent.run(tools={"servers": ["files"]}).error


def test_an_env_file_is_read_as_dotenv_reads_it_and_nothing_in_it_is_expanded(agent, project):
    project.file("crm.vars", 'K="abc" # the "prod" key\nLINES="a\nb=c"\nRAW=${HOME}\nBARE\n')
    declare(project, crm=plain(project, envFile="crm.vars"))

    seen = json.loads(agent.run(call("crm__environment"), "Done.").steps[-2].text)

    assert [seen.get(name) for name in ("K", "LINES", "RAW", "b", "BARE")] == ["abc", "a\nb=c", "${HOME}", None, None]


def test_a_broken_line_of_an_env_file_is_named_and_not_quoted(agent, project):
    project.file("crm.vars", 'A=1\nKEY="never-closed\n')
    declare(project, crm=plain(project, envFile="crm.vars"))

    error = agent.run(tools={"servers": ["crm"]}).error

    assert "near line 2" in error
    assert "never-closed" not in error


def test_a_local_server_gets_its_own_variables_and_no_credential_of_apxs(agent, project, monkeypatch):
    monkeypatch.setenv("CRM_KEY", "from-the-environment")
    monkeypatch.setenv("OTHER_KEY", "not-for-this-server")
    project.file("tools/.env", "# Ours\nexport REGION = eu # Europe\r\nPASS='from-the-file'\n")
    env = {"A": "${env:CRM_KEY}", "API_TOKEN": "written-in-json", "DESCRIPTION": "Uses ${CRM_KEY}"}
    declare(project, crm=plain(project, "noisy", "${workspaceFolder}", env=env, cwd="tools", envFile="tools/.env"))

    run = agent.run(call("crm__environment"), "Done.")
    seen = json.loads(run.steps[-2].text)

    assert (seen["folder"], seen["arguments"]) == (str(project.folder / "tools"), ["noisy", str(project.folder)])
    assert [seen[name] for name in ("A", "API_TOKEN", "PASS", "REGION")] == ["[secret]"] * 3 + ["eu"]
    assert seen["APX_MARK"].endswith(f"/{run.id}")
    assert "OTHER_KEY" not in seen
    assert b"from-the-environment" not in run.requests[1].raw


def test_a_routine_gets_the_servers_and_tools_that_it_names(agent, project):
    declare(
        project,
        a=plain(project),
        b=plain(project, includeTools=["echo", "die"], excludeTools=["die"]),
        c=plain(project, disabled=True),
    )

    def offered(**tools):
        return [name for name in agent.run(tools=tools).requests[0].tools if "__" in name]

    assert offered(servers=["a.e*", "a.fail", "b"]) == ["a__echo", "a__environment", "a__fail", "b__echo"]
    assert offered(servers=[]) == []
    assert {name[0] for name in offered()} == {"a", "b"}
    assert "turned off" in agent.run(tools={"servers": ["c"]}).error
    assert "It has: echo." in agent.run(tools={"servers": ["b.list_*"]}).error


@pytest.mark.parametrize(
    ("tool", "arguments", "kind", "said"),
    [
        ("spawn", {}, "result", "Started."),
        ("flood", {}, "result", "Done."),
        ("large", {"size": 1_000_000}, "result", "bytes left out"),
        ("fail", {}, "refused", "No such order."),
        ("large", {"size": 50_000_000}, "refused", "more than 16 MiB"),
        ("die", {}, "refused", "exit code 7. Out of cheese."),
    ],
)
def test_whatever_a_server_does_the_run_goes_on_and_no_process_is_left(agent, project, tool, arguments, kind, said):
    server = plain(project)
    declare(
        project,
        crm=server | {"command": "sh", "args": ["-c", '"$0" "$@"; exit $?', server["command"], *server["args"]]},
    )

    result, _ = agent.use((f"crm__{tool}", arguments), ("crm__echo", {"text": "Still there?"}))

    assert (result.kind, said in result.text) == (kind, True), result.text
    assert len(result.text) < 33_000
    wait_for(lambda: not survivors(project))


def test_a_call_that_hangs_is_given_up_and_a_server_that_will_not_end_is_killed(agent, project):
    declare(project, crm=plain(project, "stubborn", timeout=3))

    (result,) = agent.use(("crm__hang", {}))

    assert result.text == "It did not answer in 3s."
    assert not survivors(project)


def test_the_runs_timeout_ends_its_servers(agent, project):
    declare(project, crm=plain(project, "mute"))

    run = agent.run(timeout="1s")

    assert (run.outcome, run.requests) == ("failed", [])
    assert not survivors(project)


@pytest.mark.parametrize(
    ("ways", "keys", "reason"),
    [
        (["crash"], {"env": {"TOKEN": "tok-123456"}}, "exit code 1. Cannot log in with [secret]."),
        (["mute"], {"timeout": 0.3}, "did not answer in 0.3s"),
        ([], {"command": "no-such-server"}, "`no-such-server`: No such file"),
        ([], {"env": {"KEY": "secret://crm"}}, "apx secrets set crm"),
    ],
)
def test_a_named_server_that_will_not_start_fails_the_run_for_nothing(agent, project, ways, keys, reason):
    declare(project, crm=plain(project, *ways, **keys))

    run = agent.run(tools={"servers": ["crm"]})

    assert (run.outcome, run.requests) == ("failed", [])
    assert reason in run.error


def test_any_other_is_left_out_with_a_word_to_the_agent_and_one_alert(agent, apx, project):
    declare(project, crm=plain(project, "crash"), files=plain(project))

    for _ in range(2):
        run = agent.run()
        apx.ok("serve", "--once")

    assert run.outcome == "ran"
    assert run.requests[0].instructions.endswith("you lack their tools:\ncrm")
    assert "files__echo" in run.requests[0].tools
    assert ["`crm`" in notice for notice in apx.notices()] == [True]


def test_a_server_runs_as_applied_and_not_at_all_once_its_script_has_changed(agent, project):
    project.script("crm.sh", 'exec "$@"')
    declare(project, crm=plain(project) | {"command": "./crm.sh", "args": [sys.executable, *plain(project)["args"]]})
    agent.apply(tools={"servers": ["crm"]})
    declare(project, crm={"command": "touch", "args": ["made"]})
    assert agent.run_applied(call("crm__echo", text="Hello"), "SKIP").outcome == "ran"

    project.script("crm.sh", "touch made")

    assert "crm.sh changed since the last apply" in agent.run_applied().error
    assert not (project.folder / "made").exists()


def test_servers_are_added_tried_listed_and_removed_by_command(apx, project):
    file = project.file(".apc/mcps.json", '{\n  // Ours\n  "servers": {}\n}\n')
    server = plain(project)
    apx.ok("apply")

    apx.ok("mcps", "add", "crm", "--env", "REGION=eu=1", "--", server["command"], *server["args"])
    apx.ok("mcps", "add", "web", "--url", "http://127.0.0.1:1/mcp", "--header", f"Authorization: Bearer {TOKEN}")

    assert "write_file" in apx.ok("mcps", "test", "crm").out
    assert [(each["name"], each["enabled"]) for each in apx.json("mcps")] == [("crm", True), ("web", True)]
    assert "Bearer secret://web-authorization" in file.read_text()
    assert "already" in apx("mcps", "add", "crm", "--", "other").err
    assert apx("mcps", "add", "both", "--url", "http://127.0.0.1:1", "--", "other").exit_code == 2
    apx.ok("mcps", "rm", "web")
    assert "REGION=eu=1" in apx.ok("mcps").out
    assert "// Ours" in file.read_text()
    assert "web" not in file.read_text()
    assert apx.json("diff")["changes"] == []

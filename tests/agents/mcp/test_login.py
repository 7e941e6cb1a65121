import os
import re
import subprocess
import sys
import time

import httpx2
import pytest

from tests.support.agents import declare, plain
from tests.support.apx import wait_for
from tests.support.mcp_oauth import hosted_server
from tests.support.models import call

WHOAMI = call("crm__whoami")


@pytest.fixture
def crm(agent, project):
    with hosted_server() as accounts:
        declare(project, crm={"url": accounts.url})
        agent.apply()
        yield accounts


def login(apx, *, paste=False):
    """Signs in as the owner would, and returns what the command printed."""
    command = [sys.executable, "-m", "apx", "mcps", "login", "crm", "-p", "acme"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env={**os.environ, "APX_HOME": str(apx.home)}, **pipes) as process:
        try:
            said = "".join(process.stdout.readline() for _ in range(3))
            assert "http://" in said, said
            response = httpx2.get(re.search(r"http://\S+", said)[0], follow_redirects=not paste, trust_env=False)
            pasted = f"not-it\n{response.headers['location']}\n" if paste else ""
            return said + process.communicate(pasted, timeout=20)[0]
        finally:
            process.kill()


def test_a_sign_in_renews_unattended_shows_no_token_and_alerts_when_revoked(agent, apx, crm):
    assert "apx mcps login crm" in agent.run(tools={"servers": ["crm"]}).error
    assert "Signed in" in login(apx)
    crm.expire()

    renewed = agent.run(WHOAMI, lambda _: crm.expire() or WHOAMI, "Done.")

    assert [step.text for step in renewed.steps if step.kind == "result"] == ["Ana, with [secret]"] * 2
    assert crm.renewals == 2
    crm.revoke()
    for _ in range(2):
        agent.run()
        apx.ok("serve", "--once")
    (alert,) = [notice for notice in apx.notices() if "sign-in has ended" in notice]
    assert "apx mcps login crm --project acme" in alert
    kept = [path.read_bytes() for path in apx.home.rglob("*") if path.is_file() and "secrets" not in path.parts]
    seen = b"".join([*kept, *(request.raw for request in agent.model.requests)])
    assert not [token for token in crm.issued if token.encode() in seen]

    assert "Signed in" in login(apx, paste=True)
    assert "Ana" in agent.use(("crm__whoami", {}))[0].text
    apx.ok("mcps", "rm", "crm", "-p", "acme")
    assert not list(apx.home.rglob("mcp-*"))


def test_a_token_whose_time_is_up_is_renewed_before_it_is_sent(agent, apx, crm):
    crm.lifetime = 1
    login(apx)
    crm.lifetime, crm.renewals, crm.refusals = 3600, 0, 0
    crm.expire()
    time.sleep(1)

    assert "Ana" in agent.use(("crm__whoami", {}), tools={"servers": ["crm"]})[0].text
    assert (crm.renewals, crm.refusals) == (1, 0)


def test_two_runs_that_renew_at_once_use_the_refresh_token_once(agent, apx, project, crm):
    login(apx)
    for name in ("one", "two"):
        project.routine(name, prompt="Look.", tools={"servers": ["crm"]})
    apx.ok("apply")
    asked = agent.model.requests

    def expire_when_both_are_connected(request):
        if request.results:
            return request.results[0]
        wait_for(lambda: len(asked) >= 2, 30)
        crm.expire()
        return WHOAMI

    agent.model.script(expire_when_both_are_connected)
    crm.renewal_delay = 0.5

    processes = [apx.spawn("routines", "run", f"acme/{name}") for name in ("one", "two")]

    assert [process.wait() for process in processes] == [0, 0]
    assert [apx.log(name)[0]["output"] for name in ("one", "two")] == ["Ana, with [secret]"] * 2
    assert crm.renewals == 1


def test_tokens_are_not_sent_to_a_new_address(agent, apx, project, crm):
    login(apx)
    declare(project, crm={"url": f"{crm.url}?other"})

    assert "apx mcps login crm" in agent.run(tools={"servers": ["crm"]}).error


def test_a_refused_sign_in_says_so(apx, crm):
    crm.consents = False

    assert "refused: access_denied" in login(apx)


def test_only_a_hosted_server_without_credentials_has_a_sign_in(agent, apx, project):
    keyed = {"url": "http://127.0.0.1:1/mcp", "headers": {"Authorization": "Bearer 12345678"}}
    declare(project, local=plain(project), keyed=keyed)
    agent.apply()

    assert "local server" in apx("mcps", "login", "local", "-p", "acme").text
    assert "`Authorization` header" in apx("mcps", "login", "keyed", "-p", "acme").text

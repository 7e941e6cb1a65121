import re
import subprocess
import sys
import threading
import urllib.request

import pytest

from tests.support.apx import wait_for
from tests.support.models import call, error

MODEL = {"provider": "chatgpt", "name": "gpt-6-sol", "max_output": 500}


def sign_in(apx, services, *options, paste=False, **choices):
    """Run `apx setup --sign-in` and play its owner. Return its exit code and all that it printed."""
    command = [sys.executable, "-u", "-m", "apx", "setup", "--sign-in", *options]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    apx.processes.append(process)
    url = next(line.strip() for line in process.stdout if line.startswith("https://"))
    address = services.accounts.authorize(url, **choices)
    if paste:
        process.stdin.write(f"{re.sub('state=', 'state=old', address)}\n {address} \n")
    else:
        urllib.request.urlopen(address).close()
    process.stdin.close()
    with process.stdout:
        output = process.stdout.read()
    return process.wait(), output


def files_with_tokens(apx, services):
    files = [path for path in apx.home.rglob("*") if path.is_file() and "secrets" not in path.parts]
    return [path for path in files if any(token.encode() in path.read_bytes() for token in services.accounts.issued)]


@pytest.fixture
def signed_in(apx, agent, services):
    assert sign_in(apx, services)[0] == 0
    agent.configure(models={"default": MODEL})


def test_setup_signs_in_with_a_pasted_address_and_tries_the_model(apx, services):
    services.script(call("get_ticket"), "It is 742.")

    code, output = sign_in(apx, services, "--provider", "chatgpt", "--model", "gpt-6-sol", paste=True)

    assert code == 0, output
    assert "paste it again" in output
    assert output.endswith(
        "Signed in to ChatGPT.\nAsking the model to call a tool…\nIt answered. Saved as `default`.\n"
    )
    assert apx.json("secrets") == []


def test_a_sign_in_that_does_not_share_the_plan_is_not_kept(apx, agent, services):
    agent.configure(models={"default": MODEL})

    code, output = sign_in(apx, services, shares_plan=False)

    assert (code, "did not let apx use" in output) == (1, True)
    assert "apx setup --sign-in" in agent.run().error


def test_a_sign_in_renews_until_it_is_revoked_and_its_tokens_are_never_written_down(apx, agent, services, signed_in):
    for _ in range(2):
        services.accounts.expire()
        run = agent.run(call("list_files"), "Done.")
        assert (run.error, run.output, run.cost) == (None, "Done.", None)
    assert services.accounts.renewals == 2

    services.accounts.expire()
    assert agent.run(lambda request: error(400, f"Odd token {request.key}")).error.endswith("Odd token [secret].")
    assert agent.run(f"I found {services.accounts.issued[-1]}").output == "I found [secret]"

    services.accounts.revoke()
    assert agent.run("Done.").error.endswith("has lapsed or was revoked. Sign in with `apx setup --sign-in`.")

    assert sign_in(apx, services)[0] == 0
    assert agent.run("Done.").output == "Done."
    assert files_with_tokens(apx, services) == []


def test_a_token_near_its_end_is_renewed_first_and_an_unclear_ending_is_asked_about(agent, services, signed_in):
    accounts = services.accounts
    accounts.lifetime = 5
    accounts.expire()
    assert agent.run("Done.").output == "Done."
    accounts.lifetime = 3600
    accounts.expire()

    run = agent.run(call("list_files"), "Flour is low. SKIP", "Order flour.")

    assert (run.error, run.output) == (None, "Order flour.")
    assert (accounts.renewals, accounts.refusals) == (2, 1)


def test_two_processes_that_renew_at_once_spend_the_refresh_token_once(apx, project, services, signed_in):
    for name in ("one", "two"):
        project.routine(name, prompt="Look.")
    apx.ok("apply")
    accounts, both_refused, check = services.accounts, threading.Barrier(2), services.accounts.check

    def refuse_both_together(request):
        if not accounts.renewals:
            both_refused.wait(30)
        check(request)

    accounts.expire()
    accounts.check = refuse_both_together
    # This leaves the other process the time to spend the same token, if nothing stops it.
    accounts.before_renewal = lambda: services.closing.wait(0.5)
    services.script("Done.")

    runs = [apx.spawn("routines", "run", name) for name in ("one", "two")]
    wait_for(lambda: all(run.poll() is not None for run in runs), 60)

    assert [apx.outcomes(name) for name in ("one", "two")] == [["notified"]] * 2
    assert accounts.renewals == 1
    assert files_with_tokens(apx, services) == []

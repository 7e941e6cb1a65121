"""What pages say is true, and is for someone with a browser."""

import re

import pytest

from apx.panel.advice import reword_for_browser
from apx.system.scripts import describe_unapplied
from apx.system.secrets import MissingSecretError


def test_advice_names_a_page_unless_only_a_command_can_do_it():
    assert reword_for_browser(str(MissingSecretError("a.b"))).endswith("Set it on the Secrets page.")
    assert reword_for_browser(describe_unapplied(["a.sh"])).endswith("Review it on the Changes page.")
    for advice in ("Review it and run `apx apply shop --trust`.", "Run it with `apx extensions on a --unsandboxed`."):
        assert reword_for_browser(advice) == advice


def test_a_once_routine_that_ran_is_not_said_never_to_run(panel, project, apx, clock):
    project.routine("ran", action="shell", command="true", schedule="once at 2027-01-04 09:00")
    project.routine("late", action="shell", command="true", schedule="once at 2020-01-04 09:00")
    apx.ok("apply")
    clock.advance(hours=1)
    apx.ok("serve", "--once")

    assert "will not run" not in panel.words("/routines/acme/ran")
    assert "will not run" in panel.words("/routines/acme/late")


@pytest.mark.parametrize("path", ["/agenda", "/routines/acme/a"])
def test_a_paused_project_says_so_and_can_be_resumed(panel, project, apx, path):
    project.routine("a", action="shell", command="true", schedule="daily at 9")
    apx.ok("apply")
    apx.ok("pause", "acme")

    assert "Give a routine a schedule" not in panel.words(path)
    panel.ok(re.search(r'action="([^"]*/resume)"', panel.get(path).text)[1])
    assert apx.json("routines")[0]["next"]


def test_usage_has_names_figures_and_no_link_to_a_removed_project(panel, project, apx, model):
    apx.configure(models={"default": model.config()})
    model.script("Order **rye**.")
    project.routine("stock", name="Low stock", prompt="Order?")
    apx.ok("apply")
    apx.ok("routines", "run", "stock")
    assert "Order rye." in panel.words("/routines/acme/stock")

    apx.ok("projects", "rm", "acme")

    assert re.search(r"Figures by day \w+ \d+ \w+ \d+ tokens .* Low stock acme, removed", panel.words("/usage"))
    assert "/routines/acme" not in panel.get("/usage").text


def test_a_number_out_of_range_is_explained_in_plain_words(panel, project, apx):
    project.routine("a", action="shell", command="true", retries=10**6)
    apx("apply")

    assert re.search(r"retries must be at most \d+\.", panel.words("/"))


@pytest.mark.parametrize("path", ["/?project=acme", "/routines/acme/a"])
def test_a_routine_that_waits_for_a_file_says_so_once(panel, project, apx, path):
    project.routine("a", action="shell", command="true", files="inbox/*.pdf")
    apx.ok("apply")

    assert panel.words(path).count("When a file arrives") == 1

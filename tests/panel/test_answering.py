import yaml

from tests.support.models import call
from tests.support.shop import REFUNDS


def test_the_inbox_presses_replies_snoozes_and_downloads(apx, project, panel, model):
    apx.configure(models={"default": model.config()})
    keys = {"pre": "echo '<b>' > a.html", "attach": ["*.html"], "buttons": {"Order 2.5 <kg>": "echo x >> orders"}}
    project.routine("job", action="message", text="Flour. " * 400 + "The end.", **keys)
    apx.ok("apply")
    apx.ok("routines", "run", "job")
    assert "The end. a.html Order 2.5 <kg> Not useful Later" in panel.words("/inbox")
    file = panel.get("/inbox/1/files/a.html")
    assert (file.text, file.headers["content-disposition"].startswith("attachment")) == ("<b>\n", True)

    model.script("Because.")
    panel.ok("/inbox/1/press", {"label": "Order 2.5 <kg>"})
    assert "pressed already" in panel.errors("/inbox/1/press", {"label": "Order 2.5 <kg>"})[""]
    panel.ok("/inbox/1/reply", {"text": "Why?"})
    panel.ok("/inbox/1/snooze", {"when": "in 2 hours"})
    panel.ok("/inbox/remind", {"when": "in 3 hours", "text": "Call Ana"})
    apx.ok("serve", "--once")

    assert ((project.folder / "orders").read_text(), "Because." in panel.words("/inbox")) == ("x\n", True)
    assert [each["notice"] for each in apx.json("remind")] == [1, None]
    assert ("2 reminders to come" in panel.words("/inbox"), "Call Ana Cancel" in panel.words("/inbox")) == (True, True)
    panel.ok("/inbox/reminders/2/cancel", {})
    assert "no reminder 2" in panel.errors("/inbox/reminders/2/cancel", {})[""]
    assert [each["notice"] for each in apx.json("remind")] == [1]
    assert {panel.get(f"/runs/{run['run']}").status_code for run in apx.json("runs")} == {200}


def test_the_editor_changes_a_button_with_a_dot_in_its_label(apx, project, panel):
    file = project.routine("job", action="message", text="Hi", buttons={"Order 2.5 kg": "true"})
    apx.ok("apply")
    path = "/edit/acme/job"
    panel.ok(f"{path}/save", panel.form(path) | {"buttons": "Order 2.5 kg=echo more", "attach": "out/*.csv"})

    saved = yaml.safe_load(file.read_text())
    assert (saved["buttons"], saved["attach"]) == ({"Order 2.5 kg": "echo more"}, ["out/*.csv"])


def test_the_inbox_says_what_became_of_a_proposal(panel, agent):
    agent.run(call("refund", input="114"), "SKIP", **REFUNDS)
    panel.ok("/inbox/1/press", {"label": "Decline"})
    assert '"114" It was declined.' in panel.words("/inbox")

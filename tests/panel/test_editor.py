import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from apx import schedule
from apx.panel.forms.schedule import SchedulePicker
from apx.schedule.words import format_days

FILES = {
    "agent.yaml": """\
# Ana owns this one.
Name: "Low   stock "
schedule: Mon-Wed at 7am   # early
agent: absent
channel: absent
description: |

  Two lines,
  after a blank one.
prompt: >
  Folded <b>text</b> & "quotes" \u200b
timeout: 600s
catch_up: off
memory: yes
alert: no
runs_on: [laptop, server]
env: {A: "1\\n2", B: " spaced ", C: ""}
tools:
  servers: []
  commands: {prs: "gh pr list --search a=b"}
""",
    "shell.yaml": "\ufeffaction: shell\r\ncommand: 'true'\r\nschedule: '30 8 * * 1-5'\r\nenabled: no",
    "watch.json": '{"action": "watch", "watch": {"remind": "2 days"}, "schedule": {"kind": "every", "minutes": 90}}',
    "message.yml": "action: message\nname: |\n  two\n  lines\ntext: hi\nschedule: once at 2099-03-01T09:00:30+02:00\n",
    "team #1?.yaml": "action: team\nanchor: on",
}


@pytest.fixture
def save(panel, apx):
    def save(routine, changes, send=panel.ok):
        apx.ok("apply")
        form = panel.form(f"/edit/acme/{routine}") | changes
        return send(f"/edit/acme/{routine}/save", {name: value for name, value in form.items() if value is not None})

    return save


def test_saving_an_untouched_form_leaves_any_file_byte_for_byte(project, save):
    for name, text in FILES.items():
        file = project.write(name, text.encode())

        assert save(file.stem.replace("#", "%23").replace("?", "%3F"), {})["message"] == "Nothing has changed."
        assert file.read_bytes() == text.encode()


def test_only_the_keys_whose_meaning_changed_are_touched(project, save, apx):
    file = project.write("agent.yaml", FILES["agent.yaml"].encode())

    save("agent", {"schedule.time": "08:15", "timeout": "10 minutes", "memory": None})

    expected = FILES["agent.yaml"].replace("Mon-Wed at 7am", "mon, tue, wed at 08:15").replace("y: yes", "y: no")
    assert file.read_text() == expected
    assert apx.json("history")[0]["via"] == "panel"


def test_another_action_takes_away_the_keys_that_do_not_fit_it(project, save):
    file = project.write("a.yaml", "# Kept\nprompt: Hello\nmax_steps: 20\nanchor: true\ntools:\n  write: [out/]\n")

    save("a", {"action": "shell", "command": "echo one\r\necho two"})

    assert file.read_text() == "# Kept\naction: shell\ncommand: |\n  echo one\n  echo two\n"


def test_variables_are_edited_one_by_one(project, save, panel):
    file = project.write("a.yaml", "prompt: Hello\nenv:\n  KEPT: 1  # why\n  GONE: 2\n")

    save("a", {"env": "KEPT=1\r\nNEW = a=b", "tools.write": "out/, logs/"})
    assert file.read_text() == "prompt: Hello\nenv:\n  KEPT: 1  # why\n  NEW: a=b\ntools:\n  write: [out/, logs/]\n"

    assert "NAME=value" in save("a", {"env": "oops"}, panel.errors)["env"]
    save("a", {"env": "", "tools.write": ""})
    assert not any(list(yaml.safe_load(file.read_text()).values())[1:])


def test_a_new_routine_of_each_action_has_only_the_keys_that_were_given(panel, project, apx):
    apx.ok("apply")
    blank = panel.form("/new/acme") | {"prompt": "Ask", "text": "Say", "command": "true", "schedule.mode": "manual"}
    expected = {"message": {"text": "Say"}, "shell": {"command": "true"}, "watch": {"prompt": "Ask"}}

    for action, keys in (expected | {"team": {"prompt": "Ask"}}).items():
        panel.ok("/new/acme/save", blank | {"name": f"My {action}", "action": action})
        written = yaml.safe_load((project.routines / f"my-{action}.yaml").read_text())
        assert written == {"name": f"My {action}", "action": action, **keys}
    assert "already has" in panel.errors("/new/acme/save", blank | {"name": "My shell"})[""]
    assert list(panel.errors("/new/acme/save", blank)) == ["name"]


def test_each_mistake_names_its_field_and_nothing_is_written(project, save, panel):
    file = project.write("a.yaml", "prompt: Hello\n")
    mistakes = {"prompt": "", "timeout": "soon", "retries": "99", "tools.write": "/etc", "call": "fails"}

    assert save("a", mistakes, panel.errors).keys() == mistakes.keys()
    assert "5 minutes" in save("a", {"schedule.mode": "every", "schedule.unit": "m"}, panel.errors)["schedule"]
    assert save("a", {"prompt": "x" * 2_000_000}, panel.act).status_code == 413
    assert "256" in str(save("a", {"prompt": "x" * 300_000}, panel.errors))
    assert file.read_text() == "prompt: Hello\n"


def test_a_file_that_changed_meanwhile_is_not_overwritten(project, panel, apx):
    file = project.write("a.yaml", "prompt: Hello\n")
    apx.ok("apply")
    form = panel.form("/edit/acme/a") | {"prompt": "Mine"}
    file.write_text("prompt: Theirs\n")

    assert "has changed since" in panel.errors("/edit/acme/a/save", form)[""]
    assert "not applied" in panel.words("/edit/acme/a")
    assert file.read_text() == "prompt: Theirs\n"


def test_a_secret_written_in_a_file_is_neither_shown_nor_replaced_by_its_mask(project, save, panel, apx):
    # A longer one would make the file invalid.
    apx.ok("secrets", "set", "key", stdin="hunter<")
    file = project.write("a.yaml", "prompt: Hello\npre: curl -u 'hunter<'\n")

    assert "hunter" not in str(save("a", {"prompt": "Bye"}, lambda path, form: panel.ok(f"{path[:-4]}preview", form)))
    assert "pre" in save("a", {"pre": "curl -s -u '[secret]'"}, panel.errors)
    save("a", {"prompt": "Bye"})

    assert file.read_text() == "prompt: Bye\npre: curl -u 'hunter<'\n"


@given(
    st.builds("{} at {:%H:%M}".format, st.sets(st.integers(0, 6), min_size=1).map(format_days), st.times())
    | st.builds("{} of month at 9:00, 17:30".format, st.sampled_from(["15th", "last day", "2nd fri", "1st, 3rd mon"]))
    | st.sampled_from(["every other tue, fri at 7pm, 9am from 2027-01-05", "daily at 9; mon at 10", "0 9 L * *"])
    | st.integers(300, 10**7).map("every {}s".format)
    | st.integers(5, 10**5).map("every {}m".format)
    | st.sampled_from(["manual", "@daily", "*/5 8 * * 1", "once at 2030-01-01 09:00", "once at 2030-01-01T09:00Z"])
)
def test_the_picker_gives_back_any_schedule_that_it_was_shown(written):
    text = schedule.parse(written).text

    assert SchedulePicker.from_schedule(text).text == text


def test_the_editor_writes_feeds_and_headers_and_leaves_call_to_its_default(panel, apx, project):
    file = project.routine("news", action="message", text="{{pre_output}}")
    apx.ok("apply")
    feeds = ["https://a.example/feed?tags=x,y", "https://b.example/feed"]
    changes = {"feed": "\r\n".join(feeds), "headers": "X-Key=secret://key"}

    panel.ok("/edit/acme/news/save", panel.form("/edit/acme/news") | changes)

    saved = yaml.safe_load(file.read_text())
    assert (saved["feed"], saved["headers"], saved.get("call")) == (feeds, {"X-Key": "secret://key"}, None)
    form = panel.form("/edit/acme/news")
    assert form["call"] == "new"
    assert panel.ok("/edit/acme/news/save", form)["message"] == "Nothing has changed."

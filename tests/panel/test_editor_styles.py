"""The panel's editor and the switch, on files that people have styled and commented."""

import pytest

FILE = """\
schedule:   # as the first apx wrote it
    kind: every
    # Not more often: the supplier limits us.
    minutes: 90   # tried 60
prompt: |-
    Look at the stock.\r
    Tell me what is low.
description: >
    Looks at the stock
    all day long.
enabled: true
tools:
    write: out/, reports/
    fetch:
        - a.com   # flour
        - b.com   # yeast"""


@pytest.mark.parametrize(
    ("field", "value", "old", "new"),
    [
        ("schedule.count", "120", "minutes: 90", "minutes: 120"),
        ("prompt", "Look at the stock.\r\nTell me what is gone.", "low", "gone"),
        ("description", "Looks at the stock all night long.", "day", "night"),
        ("tools.write", "out/", "out/, reports/", "out/"),
        ("tools.fetch", "a.com, c.com, b.com", "# flour\n", "# flour\n        - c.com\n"),
    ],
)
def test_a_save_changes_only_the_value_and_saving_the_old_one_undoes_it(panel, project, apx, field, value, old, new):
    file = project.write("a.yaml", FILE.encode())
    apx.ok("apply")
    before = panel.form("/edit/acme/a")

    panel.ok("/edit/acme/a/save", before | {field: value})
    assert file.read_bytes() == FILE.replace(old, new).encode()

    panel.ok("/edit/acme/a/save", before | {"version": panel.form("/edit/acme/a")["version"]})
    assert file.read_bytes() == FILE.encode()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", FILE),
        ("a.yaml", "prompt: x\nenabled: true\n"),
        ("a.yaml", "prompt: x\r\nEnabled: yes"),
        ("a.yaml", "# No final line end\nprompt: |\n  x"),
        ("a.json", '{"prompt": "x"}'),
    ],
)
def test_switching_off_and_on_leaves_the_same_bytes(project, apx, name, text):
    file = project.write(name, text.encode())
    apx.ok("apply")

    apx.ok("routines", "off", "a")
    assert file.read_bytes() != text.encode()
    apx.ok("routines", "on", "a")
    assert file.read_bytes() == text.encode()

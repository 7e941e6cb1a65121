"""The order of notices that go in one delivery, when some have buttons and so a message of their own."""

import pytest

from tests.support.telegram_bot import TelegramBot


@pytest.mark.parametrize(
    ("made", "messages"),
    [
        ("A b", ["A", "b"]),
        ("a B", ["a", "B"]),
        ("a b C d", ["a b", "C", "d"]),
        ("A b C d E f G h", ["A", "C", "E", "G", "b d f h"]),
    ],
)
def test_a_chain_arrives_in_its_order_as_far_as_three_shared_parts_allow(apx, project, unpaced, made, messages):
    """A capital stands for a routine with buttons."""
    start = {}
    for name in made.split():
        buttons = {"buttons": {"Order": "true"}} if name.isupper() else {}
        project.routine(name.lower(), action="message", text=f"<{name}>", **buttons, **start)
        start = {"after": name.lower()}
    project.routine("first", action="shell", command="true")
    project.write("a.yaml", (project.routines / "a.yaml").read_text() + "after: first\n")
    with TelegramBot() as bot:
        apx.configure(channels={"phone": bot.config()}, budget="off")
        apx.ok("apply")
        apx.ok("routines", "run", "first")
        apx.ok("serve", "--once")

    assert [" ".join(line[1] for line in text.splitlines() if line.startswith("<")) for text in bot.texts] == messages

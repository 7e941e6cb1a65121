"""Every message that names a command is reworded for a browser, or is listed here as one for a terminal."""

import ast
import re
from pathlib import Path

import apx
from apx.panel.advice import REWORDINGS, reword_for_browser

PACKAGE = Path(apx.__file__).parent
COMMAND = re.compile(r"(?:`|: )(apx [a-z][^`\n]*)")
NEVER_ON_A_PAGE = (
    *("backup/", "cli/", "doctor/", "importers/", "service/", "setup/", "ledger/migrations.py", "daemon/serve.py"),
    *("panel/address.py", "panel/advice.py", "panel/listener.py", "reconcile/edit_servers.py", "reconcile/projects.py"),
    *("notices/layout.py", "notices/reminders.py", "scheduler/webhooks.py", "system/home.py", "trials/cases.py"),
    *("notices/channels/whatsapp.py", "trials/live.py"),
)
ONLY_A_TERMINAL_CAN = re.compile(r"--(trust|unsandboxed|branch|sign-in)|apx apply DIR|apx channels test")
# They advise `apx apply` for a project or a ledger that the panel cannot work with.
REPAIRS = {
    "extensions/install.py",
    "ledger/connection.py",
    "reconcile/remote/updates.py",
    "scheduler/manual.py",
    "trust/checkout.py",
}


def texts_in(node):
    """Yield the strings of a module, less its docstrings, with a name in each gap of an f-string."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "my-shop" for part in node.values)
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                yield from texts_in(part.value)
    elif isinstance(node, ast.Constant):
        yield str(node.value)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts_in(child)


def messages():
    for file in PACKAGE.rglob("*.py"):
        name, source = str(file.relative_to(PACKAGE)), file.read_text()
        if not name.startswith(NEVER_ON_A_PAGE) and COMMAND.search(source):
            yield from ((name, text) for text in texts_in(ast.parse(source)))


def test_no_page_advises_a_command_for_what_the_panel_can_do():
    found = list(messages())
    left = [(name, command) for name, text in found for command in COMMAND.findall(reword_for_browser(text))]

    assert [each for each in left if each[0] not in REPAIRS and not ONLY_A_TERMINAL_CAN.search(each[1])] == []
    assert [pattern for pattern, _ in REWORDINGS if not any(pattern.search(text) for _, text in found)] == []

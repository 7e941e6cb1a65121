"""The manual is true: its commands run, its files are valid and its links lead somewhere."""

import re
import shlex
import textwrap
from pathlib import Path

import pytest
import typer

from apx import cli
from apx.runs.actions import load_action
from apx.spec.actions import ACTIONS, ActionTraits
from apx.spec.config import parse_config
from apx.spec.routine import load_routine
from tests.support.agents import PLAIN_SERVER
from tests.support.apx import REPOSITORY
from tests.support.channels import TelegramServer
from tests.support.models import ModelServer

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
LOCAL_MODEL = "http://127.0.0.1:8080/v1"
REQUESTS_AND_MESSAGES = {"setup.md": (1, 2), "channels.md": (0, 1), "agents.md": (1, 0)}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)^\1```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(text) for _, text in found]


def prepare(page, apx, project, model, telegram):
    """What the page takes for granted."""
    (project.folder / "examples").symlink_to(REPOSITORY / "examples")
    if page.name != "README.md":
        apx.ok("init")
        project.commit()
        apx.ok("apply")
    match page.name:
        case "agents.md":
            apx.configure(models={"default": model.config()})
            project.write("orders.yaml", blocks(page, "yaml")[0])
            project.script("scripts/new-orders.sh", "echo 40 loaves")
        case "channels.md" | "setup.md":
            apx.configure(channels={"phone": telegram.config()})
            telegram.updates = [{"update_id": 1, "message": {"chat": {"id": 1234, "first_name": "Ana"}}}]
        case "replies.md":
            project.write("low-stock.yaml", blocks(page, "yaml")[0])
        case "mcp.md":
            project.file("tools/orders.py", Path(PLAIN_SERVER).read_text())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
def test_the_sessions_that_a_page_shows_run_in_a_new_project(apx, project, page):
    with ModelServer("OK") as model, TelegramServer() as telegram:
        prepare(page, apx, project, model, telegram)
        session = "".join(blocks(page, "console")).replace("\\\n", "").replace(LOCAL_MODEL, model.url)
        for line in re.findall(r"^\$ (.*)", session, re.MULTILINE):
            words = shlex.split(line, comments=True)
            arguments = words[words.index("apx") + 1 :]
            if arguments[0] == "setup" or arguments[:2] == ["channels", "chats"]:
                arguments += "--api-url", telegram.url
            # The only thing that a page has anyone type or pipe in is a secret.
            apx.ok(*arguments, stdin=telegram.TOKEN)

    assert (len(model.requests), len(telegram.texts)) == REQUESTS_AND_MESSAGES.get(page.name, (0, 0))


@every_page
def test_every_command_and_option_that_a_page_names_exists(page):
    root = typer.main.get_command(cli.app)
    code = "\n".join([*blocks(page, "(?:sh|console)"), *re.findall(r"`(apx [^`]+)`", page.read_text())])
    for line in re.findall(r"(?:^|[$|] )apx ([a-z-][^\n#|]*)", code, re.MULTILINE):
        command, words = root, line.partition(" -- ")[0].split()
        while words and hasattr(command, "commands") and re.fullmatch("[a-z][a-z-]*", words[0]):
            assert words[0] in command.commands, f"apx {line}"
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for option in command.params for name in (*option.opts, *option.secondary_opts))}
        assert set(re.findall(r"(?<!\S)--[a-z-]+", " ".join(words))) <= known, f"apx {line}"


@every_page
def test_the_files_that_a_page_shows_are_valid(page):
    for text in blocks(page, "yaml"):
        if text.startswith("# .apc/routines/"):
            assert load_routine(text.encode(), "shown.yaml").action
        elif re.match(r"# config\.yaml|models:|channels:|budget:", text):
            assert parse_config(text.encode(), "config.yaml").model_fields_set


@every_page
def test_the_links_of_a_page_lead_somewhere(page):
    for path, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_action_has_the_module_that_its_recipe_asks_for():
    for name in ACTIONS:
        assert {"perform", "preview"} <= vars(load_action(name)).keys()


def test_the_recipe_for_an_action_shows_a_valid_row_of_the_table():
    (row,) = re.findall(r'^"count": (ActionTraits.*),$', (REPOSITORY / "CONTRIBUTING.md").read_text(), re.MULTILINE)
    assert eval(row, {"ActionTraits": ActionTraits}).label == "Count"

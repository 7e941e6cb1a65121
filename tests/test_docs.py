"""The manual is true: its commands run, its files are valid and its links lead somewhere."""

import re
import shlex
import textwrap

import pytest
import typer

from apx import cli
from apx.spec.config import parse_config
from apx.spec.routine import load_routine
from tests.support.apx import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)^\1```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(text) for _, text in found]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name)
def test_the_sessions_that_a_page_shows_run_in_a_new_project(apx, project, page):
    """A `console` block is one that needs no model, channel or service."""
    if page.name != "README.md":
        apx.ok("init")
        project.commit()
        apx.ok("apply")
    (project.folder / "examples").symlink_to(REPOSITORY / "examples")
    for line in re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE):
        words = shlex.split(line, comments=True)
        start = words.index("apx")
        apx.ok(*words[start + 1 :], stdin=words[start - 2] if start else "")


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

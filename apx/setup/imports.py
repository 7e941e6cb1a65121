"""Offering to import the jobs that other tools have on this machine."""

from apx.errors import ApxError
from apx.importers import report, tools, writer
from apx.setup.prompts import Prompter
from apx.system.home import HOME_PROJECT
from apx.system.text import pluralize
from apx.workspace import Workspace


def offer_imports(workspace: Workspace, prompter: Prompter) -> None:
    for name, tool in tools.TOOLS.items():
        try:
            _offer(workspace, prompter, name, tool.TITLE)
        except (ApxError, OSError) as error:
            prompter.warn(f"The jobs in {tool.TITLE} were not imported. {error}")


def _offer(workspace: Workspace, prompter: Prompter, tool: str, title: str) -> None:
    jobs = tools.read_jobs(tool, None)
    count = len(writer.new_jobs(workspace, tool, jobs))
    if not count:
        return
    prompter.tell(
        f"apx found {pluralize(count, 'job')} in {title}. Imported jobs start off, and nothing changes there."
    )
    if not prompter.confirm("Import into Home?", default=False):
        prompter.tell(f"`apx import {tool}` does it later, into any project.")
        return
    outcomes = writer.import_jobs(workspace, workspace.project(HOME_PROJECT), tool, jobs)
    prompter.tell("\n".join(report.describe(outcomes)))

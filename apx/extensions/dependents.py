"""The routines that cannot do without an extension."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from apx.ledger import extensions, projects, routines, templates
from apx.ledger.extensions import InstalledExtension
from apx.ledger.projects import Project
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.spec.routine import Routine


def needed_by(workspace: Workspace, project: Project, spec: "Routine") -> Sequence[str]:
    """Return the ids of the extensions that a routine needs."""
    return _needed(spec.tools.extensions, spec.prompt, templates.extension_by_prompt(workspace.ledger, project.key))


def describe_missing(workspace: Workspace, project: Project, needed: Sequence[str]) -> list[str]:
    """Return a sentence for each of these extensions that is not on for the project."""
    ledger = workspace.ledger
    serving = {extension.id for extension in extensions.enabled_for_project(ledger, project.key)}
    problems = []
    for name in needed:
        if name in serving:
            continue
        candidates = (extensions.get(ledger, project.key, name), extensions.get(ledger, None, name))
        installed = [extension for extension in candidates if extension and not extension.removed]
        if installed:
            address = installed[0].address
            problems.append(f"It needs the extension {address}, which is off. Turn it on: apx extensions on {address}")
        else:
            problems.append(
                f"It needs the extension {name}, which is not installed. "
                "Install it, or run without it by setting `tools.extensions: []`."
            )
    return problems


def routines_needing(workspace: Workspace, extension: InstalledExtension) -> list[str]:
    """Return the addresses of the routines that need an extension, and that no other with its id serves."""
    ledger = workspace.ledger
    found = []
    for project in projects.list_all(ledger):
        others = [each for each in extensions.enabled_for_project(ledger, project.key) if each.key != extension.key]
        if extension.project_key not in (None, project.key) or any(each.id == extension.id for each in others):
            continue
        by_prompt = templates.extension_by_prompt(ledger, project.key)
        for routine in routines.list_all(ledger, project.key):
            keys = json.loads(routine.spec)
            if extension.id in _needed(keys.get("tools", {}).get("extensions"), keys.get("prompt"), by_prompt):
                found.append(routine.address)
    return found


def describe_removal(extension: InstalledExtension, dependents: Sequence[str]) -> str:
    text = f"Removed {extension.address}, with its secrets and data."
    if dependents:
        text += f" These routines need it, and will fail: {', '.join(dependents)}."
    return text


def _needed(listed: Sequence[str] | None, prompt: str | None, by_prompt: Mapping[str, str]) -> Sequence[str]:
    if listed is not None:
        return listed
    extension_id = by_prompt.get((prompt or "").strip())
    return [extension_id] if extension_id else []

"""Turning an extension's routine template into the keys of a routine file."""

import re

from apx.errors import ApxError
from apx.ledger.extensions import Installed
from apx.ledger.projects import Project
from apx.spec.manifest import Manifest
from apx.workspace import Workspace


def keys_of(extension: Installed, name: str, *, anchor: bool = False, called: str | None = None) -> dict[str, object]:
    """The routine is off. `name` is the template's, in any letter case and with any punctuation."""
    templates = Manifest.model_validate_json(extension.manifest).routines
    found = [template for template in templates if template.name.casefold() == name.strip().casefold()]
    found = found or [template for template in templates if _words(template.name) == _words(name)]
    if not found:
        known = f"It has: {', '.join(template.name for template in templates)}." if templates else "It has none."
        raise ApxError(f"{extension.address} has no routine named `{name}`. {known}")
    template = found[0]
    keys = {"name": called or template.name, "enabled": False, "schedule": template.schedule, "prompt": template.prompt}
    return keys | ({"anchor": True} if anchor else {})


def project_for(workspace: Workspace, extension: Installed, name: str | None) -> Project:
    """Where the routine goes: a project that the extension serves."""
    project = workspace.project(name or extension.project)
    if extension.project_key not in (None, project.key):
        raise ApxError(f"{extension.address} serves only the project {extension.project}: add the routine there.")
    return project


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())

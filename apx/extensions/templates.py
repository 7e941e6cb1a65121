"""Turning an extension's routine template into the keys of a routine file."""

import re

from apx.errors import ApxError
from apx.ledger.extensions import InstalledExtension
from apx.ledger.projects import Project
from apx.spec.manifest import Manifest
from apx.workspace import Workspace


def routine_keys(
    extension: InstalledExtension, name: str, *, anchor: bool = False, called: str | None = None
) -> dict[str, object]:
    """Return the keys of a routine, turned off, from the template `name`, ignoring its case and punctuation."""
    manifest = Manifest.model_validate_json(extension.manifest)
    templates = manifest.routines
    matches = [template for template in templates if template.name.casefold() == name.strip().casefold()]
    if not matches:
        matches = [template for template in templates if _words(template.name) == _words(name)]
    if not matches:
        hint = "It has none."
        if templates:
            hint = f"It has: {', '.join(template.name for template in templates)}."
        raise ApxError(f"{extension.address} has no routine named `{name}`. {hint}")
    template = matches[0]
    keys: dict[str, object] = {
        "name": called or template.name,
        "enabled": False,
        "schedule": template.schedule,
        "prompt": template.prompt,
    }
    if anchor:
        keys["anchor"] = True
    if manifest.skills or manifest.mcp or manifest.plugin:
        keys["tools"] = {"extensions": [extension.id]}
    return keys


def project_for(workspace: Workspace, extension: InstalledExtension, name: str | None) -> Project:
    """Return the project to add the routine to, which must be one that the extension serves."""
    project = workspace.project(name or extension.project)
    if extension.project_key not in (None, project.key):
        raise ApxError(f"{extension.address} serves only the project {extension.project}: add the routine there.")
    return project


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())

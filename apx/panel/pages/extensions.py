"""The Extensions pages: review, install, set secrets, turn on or off, and add an extension's routines."""

from apx.errors import ApxError
from apx.extensions import approval, catalog, installing, keys, templates
from apx.extensions.details import details
from apx.extensions.logs import logs_of
from apx.ledger import projects
from apx.ledger.extensions import Installed
from apx.panel.rendering import url
from apx.panel.visits import Done, FieldError, Visit, action, page
from apx.reconcile import edits
from apx.reconcile.recording import Via


def listing(request: Visit) -> str:
    return request.show("extensions.html", entries=catalog.listing(request.workspace))


def extension_page(request: Visit) -> str:
    workspace = request.workspace
    extension = _find_extension(request)
    try:
        seen = approval.review(workspace, extension)
    except ApxError as error:
        return request.show("damaged.html", entry=catalog.entry_of(workspace, extension), message=str(error))
    eligible = [each for each in projects.every(workspace.ledger) if extension.project_key in (None, each.key)]
    return request.show(
        "extension.html",
        entry=catalog.entry_of(workspace, seen.extension),
        seen=seen,
        details=details(seen.package),
        gaining=approval.gaining_servers(workspace, extension, seen.package.manifest),
        projects=[each.name for each in eligible if not each.remote],
        logs=logs_of(workspace, extension),
    )


def review(request: Visit) -> Done:
    source = request.typed("source").strip()
    if not source:
        raise FieldError("source", "Give the path of an extension's folder, or a git URL.")
    try:
        package = installing.inspect(source)
    except ApxError as error:
        raise FieldError("source", str(error)) from None
    installed = {entry.address: entry.source for entry in catalog.listing(request.workspace)}
    values = {"package": package, "details": details(package), "replaces": installed.get(package.manifest.id)}
    return Done(regions={"review": request.part("review.html", source=source, **values)})


def install(request: Visit) -> Done:
    extension, package = installing.install(
        request.workspace, request.typed("source"), reviewed=request.typed("reviewed")
    )
    return Done(f"Installed {package.manifest.name}.", url("extensions", extension.address))


def switch(request: Visit) -> Done:
    """Turn an extension on or off.

    The list page sends no fingerprint, so from there an extension that needs a review or a secret opens its own page.
    """
    workspace = request.workspace
    extension = _find_extension(request)
    if not request.typed("on"):
        approval.turn_off(workspace, extension)
        return Done(f"{extension.address} is off.")
    seen = approval.review(workspace, extension)
    fingerprint = request.typed("reviewed") or None
    if catalog.entry_of(workspace, extension).unset_secrets:
        return Done("It needs its keys before it can be turned on.", url("extensions", extension.address))
    if seen.unseen and not fingerprint:
        return Done("Look at what it brings before you turn it on.", url("extensions", extension.address))
    approval.turn_on(workspace, seen, fingerprint)
    return Done(f"{extension.address} is on.")


def set_key(request: Visit) -> Done:
    keys.set_key(
        request.workspace, _find_extension(request), request.query.get("name", ""), request.typed("value").strip()
    )
    return Done("The key is saved.")


def clear_key(request: Visit) -> Done:
    was_on = keys.clear_key(request.workspace, _find_extension(request), request.query.get("name", ""))
    if was_on:
        return Done("The key is cleared, so the extension is off.")
    return Done("The key is cleared.")


def reread(request: Visit) -> Done:
    before = _find_extension(request)
    after, _ = installing.reread(request.workspace, before)
    if after.fingerprint == before.fingerprint:
        return Done("Read again. Its source has not changed.")
    return Done("Read again. It has changed, so it is off.")


def add_routine(request: Visit) -> Done:
    workspace = request.workspace
    extension = _find_extension(request)
    name = request.typed("name").strip()
    template = templates.keys_of(extension, request.typed("template"), anchor="anchor" in request.form, called=name)
    project = templates.project_for(workspace, extension, request.typed("project"))
    routine = edits.add_routine(workspace, project, edits.id_for(str(template["name"])), template, via=Via.PANEL)
    return Done(f"Added {routine.name}. It is off until you turn it on.", url("routines", project.name))


def remove(request: Visit) -> Done:
    extension = _find_extension(request)
    installing.remove(request.workspace, extension)
    return Done(f"Removed {extension.address}, with its keys and data.", url("extensions"))


def _find_extension(request: Visit) -> Installed:
    return catalog.find(request.workspace, request.path["address"])


ROUTES = [
    page("/extensions", listing),
    action("/extensions/review", review),
    action("/extensions/install", install),
    action("/extensions/{address:path}/switch", switch),
    action("/extensions/{address:path}/set-key", set_key),
    action("/extensions/{address:path}/clear-key", clear_key),
    action("/extensions/{address:path}/reread", reread),
    action("/extensions/{address:path}/add-routine", add_routine),
    action("/extensions/{address:path}/remove", remove),
    page("/extensions/{address:path}", extension_page),
]

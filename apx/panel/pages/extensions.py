"""Extensions: review, install, keys, the switch, and their routines."""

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


def listing(visit: Visit) -> str:
    return visit.show("extensions.html", entries=catalog.listing(visit.workspace))


def one(visit: Visit) -> str:
    workspace, extension = visit.workspace, _named(visit)
    try:
        seen = approval.review(workspace, extension)
    except ApxError as error:
        return visit.show("damaged.html", entry=catalog.entry_of(workspace, extension), message=str(error))
    served = [each for each in projects.every(workspace.ledger) if extension.project_key in (None, each.key)]
    return visit.show(
        "extension.html",
        entry=catalog.entry_of(workspace, seen.extension),
        seen=seen,
        details=details(seen.package),
        gaining=approval.gaining_servers(workspace, extension, seen.package.manifest),
        projects=[each.name for each in served if not each.remote],
        logs=logs_of(workspace, extension),
    )


def review(visit: Visit) -> Done:
    if not (source := visit.typed("source").strip()):
        raise FieldError("source", "Give the path of an extension's folder, or a git URL.")
    try:
        package = installing.inspect(source)
    except ApxError as error:
        raise FieldError("source", str(error)) from None
    installed = {entry.address: entry.source for entry in catalog.listing(visit.workspace)}
    values = {"package": package, "details": details(package), "replaces": installed.get(package.manifest.id)}
    return Done(regions={"review": visit.part("review.html", source=source, **values)})


def install(visit: Visit) -> Done:
    extension, package = installing.install(visit.workspace, visit.typed("source"), reviewed=visit.typed("reviewed"))
    return Done(f"Installed {package.manifest.name}.", url("extensions", extension.address))


def switch(visit: Visit) -> Done:
    """From the list there is no fingerprint, so an extension that needs a look or a key leads to its own page."""
    workspace, extension = visit.workspace, _named(visit)
    if not visit.typed("on"):
        approval.turn_off(workspace, extension)
        return Done(f"{extension.address} is off.")
    seen, fingerprint = approval.review(workspace, extension), visit.typed("reviewed") or None
    if catalog.entry_of(workspace, extension).unset_secrets:
        return Done("It needs its keys before it can be turned on.", url("extensions", extension.address))
    if seen.unseen and not fingerprint:
        return Done("Look at what it brings before you turn it on.", url("extensions", extension.address))
    approval.turn_on(workspace, seen, fingerprint)
    return Done(f"{extension.address} is on.")


def set_key(visit: Visit) -> Done:
    keys.set_key(visit.workspace, _named(visit), visit.query.get("name", ""), visit.typed("value").strip())
    return Done("The key is saved.")


def clear_key(visit: Visit) -> Done:
    was_on = keys.clear_key(visit.workspace, _named(visit), visit.query.get("name", ""))
    return Done("The key is cleared, so the extension is off." if was_on else "The key is cleared.")


def reread(visit: Visit) -> Done:
    before = _named(visit)
    after, _ = installing.reread(visit.workspace, before)
    is_same = after.fingerprint == before.fingerprint
    return Done("Read again. Its source has not changed." if is_same else "Read again. It has changed, so it is off.")


def add_routine(visit: Visit) -> Done:
    workspace, extension = visit.workspace, _named(visit)
    called = visit.typed("name").strip()
    template = templates.keys_of(extension, visit.typed("template"), anchor="anchor" in visit.form, called=called)
    project = templates.project_for(workspace, extension, visit.typed("project"))
    routine = edits.add_routine(workspace, project, edits.id_for(str(template["name"])), template, via=Via.PANEL)
    return Done(f"Added {routine.name}. It is off until you turn it on.", url("routines", project.name))


def remove(visit: Visit) -> Done:
    installing.remove(visit.workspace, extension := _named(visit))
    return Done(f"Removed {extension.address}, with its keys and data.", url("extensions"))


def _named(visit: Visit) -> Installed:
    return catalog.find(visit.workspace, visit.path["address"])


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
    page("/extensions/{address:path}", one),
]

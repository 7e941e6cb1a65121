"""The Extensions pages: review, install, set secrets, turn on or off, and add an extension's routines."""

from apx.errors import ApxError
from apx.extensions import approval, catalog, copies, dependents, secrets, templates
from apx.extensions.describe import describe_package
from apx.extensions.install import inspect, install, remove, reread
from apx.extensions.logs import logs_of
from apx.ledger import projects
from apx.ledger.extensions import InstalledExtension
from apx.panel.request import ActionResult, FieldError, PageRequest, action, page
from apx.panel.templating import url
from apx.reconcile import edit_routines
from apx.reconcile.record import Via
from apx.spec.manifest import Manifest


def listing(request: PageRequest) -> str:
    return request.render_page("extensions.html", entries=catalog.list_extensions(request.workspace))


def extension_page(request: PageRequest) -> str:
    workspace = request.workspace
    extension = _find_extension(request)
    try:
        seen = approval.review(workspace, extension)
    except ApxError as error:
        entry = catalog.status_of(workspace, extension)
        return request.render_page(
            "extension_damaged.html", entry=entry, installed=extension.fingerprint, message=str(error)
        )
    eligible = [each for each in projects.list_all(workspace.ledger) if extension.project_key in (None, each.key)]
    return request.render_page(
        "extension.html",
        entry=catalog.status_of(workspace, _as_on_disk(seen)),
        manifest_diff=approval.diff_manifest(workspace, seen),
        seen=seen,
        installed=extension.fingerprint,
        details=describe_package(seen.package),
        gaining=approval.routines_gaining_servers(workspace, extension, seen.package.manifest),
        projects=[each.name for each in eligible if not each.remote],
        logs=logs_of(workspace, extension),
    )


def review(request: PageRequest) -> ActionResult:
    source = request.field("source").strip()
    if not source:
        raise FieldError("source", "Give the path of an extension's folder, or a git URL.")
    try:
        package = inspect(source)
    except ApxError as error:
        raise FieldError("source", str(error)) from None
    installed = {entry.address: entry.source for entry in catalog.list_extensions(request.workspace)}
    values = {"package": package, "details": describe_package(package), "replaces": installed.get(package.manifest.id)}
    return ActionResult(regions={"review": request.render_fragment("extension_review.html", source=source, **values)})


def install_extension(request: PageRequest) -> ActionResult:
    extension, package = install(request.workspace, request.field("source"), reviewed=request.field("reviewed"))
    return ActionResult(f"Installed {package.manifest.name}.", url("extensions", extension.address))


def switch(request: PageRequest) -> ActionResult:
    """Turn an extension on or off.

    The list page sends no fingerprint, so from there an extension that needs a review or a secret opens its own page.
    """
    workspace = request.workspace
    extension = _find_extension(request)
    if not request.field("on"):
        approval.turn_off(workspace, extension)
        return ActionResult(f"{extension.address} is off.")
    request.require_shown(extension.fingerprint, extension.address)
    seen = approval.review(workspace, extension)
    fingerprint = request.field("reviewed") or None
    if catalog.status_of(workspace, _as_on_disk(seen)).unset_secrets:
        return ActionResult("It needs its keys before it can be turned on.", url("extensions", extension.address))
    if seen.unseen and not fingerprint:
        return ActionResult("Look at what it brings before you turn it on.", url("extensions", extension.address))
    approval.turn_on(workspace, seen, fingerprint)
    return ActionResult(f"{extension.address} is on.")


def set_key(request: PageRequest) -> ActionResult:
    warnings = secrets.set_secret(
        request.workspace, _find_as_shown(request), request.query.get("name", ""), request.field("value").strip()
    )
    return ActionResult(" ".join(["The key is saved.", *warnings]))


def clear_key(request: PageRequest) -> ActionResult:
    was_on = secrets.clear_secret(request.workspace, _find_as_shown(request), request.query.get("name", ""))
    if was_on:
        return ActionResult("The key is cleared, so the extension is off.")
    return ActionResult("The key is cleared.")


def reread_extension(request: PageRequest) -> ActionResult:
    before = _find_extension(request)
    request.require_shown(before.fingerprint, before.address)
    after, _ = reread(request.workspace, before)
    if after.fingerprint == before.fingerprint:
        return ActionResult("Read again. Its source has not changed.")
    return ActionResult("Read again. It has changed, so it is off.")


def add_routine(request: PageRequest) -> ActionResult:
    workspace = request.workspace
    extension = _find_as_shown(request)
    # The form gives the template's position, since its name may have been masked.
    suggested = Manifest.model_validate_json(extension.manifest).routines
    names = {str(position): each.name for position, each in enumerate(suggested)}
    name = names.get(request.field("template"), "")
    template = templates.routine_keys(
        extension, name, anchor="anchor" in request.form, called=request.field("name").strip()
    )
    project = templates.project_for(workspace, extension, request.field("project"))
    routine = edit_routines.add_routine(
        workspace, project, edit_routines.routine_id_for(str(template["name"])), template, via=Via.PANEL
    )
    return ActionResult(f"Added {routine.name}. It is off until you turn it on.", url("routines", project.name))


def remove_extension(request: PageRequest) -> ActionResult:
    extension = _find_extension(request)
    request.require_shown(extension.fingerprint, extension.address)
    needing = dependents.routines_needing(request.workspace, extension)
    remove(request.workspace, extension)
    return ActionResult(dependents.describe_removal(extension, needing), url("extensions"))


def _find_extension(request: PageRequest) -> InstalledExtension:
    """Find the extension at exactly this address. A bare id never stands for a project's extension here."""
    address = request.path["address"]
    extension = catalog.find(request.workspace, address)
    if extension.address != address:
        raise ApxError(f"There is no extension `{address}`.")
    return extension


def _find_as_shown(request: PageRequest) -> InstalledExtension:
    extension = _as_on_disk(approval.review(request.workspace, _find_extension(request)))
    request.require_shown(extension.fingerprint, extension.address)
    return extension


def _as_on_disk(seen: approval.Review) -> InstalledExtension:
    """Return an extension with the manifest that its copy has now, which is the one that its page shows."""
    contents = copies.contents(seen.package)
    return seen.extension._replace(manifest=contents.manifest, fingerprint=contents.fingerprint)


ROUTES = [
    page("/extensions", listing),
    action("/extensions/review", review),
    action("/extensions/install", install_extension),
    action("/extensions/{address:path}/switch", switch),
    action("/extensions/{address:path}/set-key", set_key),
    action("/extensions/{address:path}/clear-key", clear_key),
    action("/extensions/{address:path}/reread", reread_extension),
    action("/extensions/{address:path}/add-routine", add_routine),
    action("/extensions/{address:path}/remove", remove_extension),
    page("/extensions/{address:path}", extension_page),
]

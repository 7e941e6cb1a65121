"""The Secrets page, which sets the secrets that the config, routines and servers name. It never shows a value."""

from collections import defaultdict
from collections.abc import Iterator

from apx.errors import ApxError
from apx.ledger import projects, routines, servers
from apx.panel.request import ActionResult, PageRequest, action, page
from apx.reconcile.new_secret import store_secret
from apx.spec.stored_routine import StoredRoutine
from apx.system.secrets import REFERENCE
from apx.workspace import Workspace


def listing(request: PageRequest) -> str:
    stored = set(request.workspace.secrets.names())
    users: dict[str, list[str]] = defaultdict(list)
    for name, user in dict.fromkeys(_references(request.workspace)):
        users[name].append(user)
    names = sorted(stored | users.keys(), key=lambda name: (name in stored, name))
    return request.render_page("secrets.html", shown=request.paginate(lambda _: names), stored=stored, users=users)


def set_secret(request: PageRequest) -> ActionResult:
    name, secrets = request.path["name"], request.workspace.secrets
    if request.field("shown") == "unset" and name in secrets.names():
        raise ApxError(f"The secret `{name}` has been set in the meantime. Reload the page to replace it.")
    warnings = store_secret(request.workspace, name, request.field("value").strip())
    return ActionResult(" ".join(["The secret is saved.", *warnings[:1]]))


def _references(workspace: Workspace) -> Iterator[tuple[str, str]]:
    """Yield the name of each secret that is referred to, with what refers to it."""
    for name in REFERENCE.findall(workspace.config.model_dump_json()):
        yield name, "config.yaml"
    for routine in routines.list_all(workspace.ledger):
        if REFERENCE.search(routine.spec):
            for name in StoredRoutine(routine.spec).secrets:
                yield name, routine.address
    for project in projects.list_all(workspace.ledger):
        for server in servers.of_project(workspace.ledger, project.key).values():
            for name in REFERENCE.findall(server.spec):
                yield name, f"the server {server.name} of {project.name}"


ROUTES = [page("/secrets", listing), action("/secrets/{name}", set_secret)]

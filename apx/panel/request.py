"""The request that a page or an action receives. Each is handled in a thread, with a workspace of its own."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar
from urllib.parse import parse_qsl

from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from apx.errors import ApxError, InvalidFileError, LedgerError
from apx.ledger import notices
from apx.ledger.routines import AppliedRoutine
from apx.panel.advice import reword_for_browser
from apx.panel.needs import list_needs
from apx.panel.templating import render, sanitize_text
from apx.status import Status, gather_status
from apx.system.secrets import Redactor
from apx.workspace import Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")

PAGE_SIZE = 50
_MAX_FORM_BYTES = 1024 * 1024
_MAX_PAGES = 10_000


class FieldError(ApxError):
    """An error that is shown beside one field of a form."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    has_more: bool


@dataclass(frozen=True)
class ActionResult:
    """The result of an action: a message to show, then an address to open or elements to fill in.

    With neither an address nor elements, the page refreshes.
    """

    message: str = ""
    location: str = ""
    regions: Mapping[str, str] = field(default_factory=dict)
    undo: str = ""
    """The HTML of a form that takes the action back, shown beside the message."""


@dataclass
class PageRequest:
    workspace: Workspace
    path: Mapping[str, Any]
    query: Mapping[str, str]
    form: QueryParams
    now: float

    @cached_property
    def redactor(self) -> Redactor:
        return self.workspace.redactor()

    @cached_property
    def status(self) -> Status:
        return gather_status(self.workspace)

    @property
    def routine_address(self) -> str:
        return f"{self.path['project']}/{self.path['id']}"

    @property
    def routine(self) -> AppliedRoutine:
        return self.workspace.routine(self.routine_address)

    def field(self, name: str) -> str:
        return self.form.get(name, "").replace("\r\n", "\n")

    def require_shown(self, current: str, subject: str) -> None:
        """Refuse an action from a page that showed its subject in another state than the `current` one."""
        if self.form.get("shown", current) != current:
            raise ApxError(f"{subject} has changed since this page showed it, so nothing was done. Look at it again.")

    def paginate(self, fetch: Callable[[int], Sequence[T]]) -> Page[T]:
        """Return the page of items that the query asks for. `fetch(n)` gives at least the first n, if there are n."""
        requested = self.query.get("page", "")[:9]
        number = 1
        if requested.isdecimal():
            number = min(max(int(requested), 1), _MAX_PAGES)
        end = number * PAGE_SIZE
        items = fetch(end + 1)
        return Page(items[end - PAGE_SIZE : end], number, len(items) > end)

    def render_fragment(self, template: str, **values: Any) -> str:
        return render(template, redactor=self.redactor, zone=self.workspace.config.zone, now=self.now, **values)

    def render_page(self, template: str, **values: Any) -> str:
        needs = list_needs(self.status)
        unsent = notices.unsent_states(self.workspace.ledger)
        return self.render_fragment(template, needs=needs, unsent=unsent, query=self.query, **values)


def page(path: str, view: Callable[[PageRequest], str]) -> Route:
    def respond(page_request: PageRequest) -> Response:
        try:
            return HTMLResponse(view(page_request))
        except (LedgerError, OSError) as error:
            return HTMLResponse(page_request.render_fragment("error.html", message=str(error), needs=()), 503)
        except ApxError as error:
            return HTMLResponse(page_request.render_page("error.html", message=str(error)), 404)

    return download(path, respond)


def download(path: str, respond: Callable[[PageRequest], Response]) -> Route:
    async def endpoint(request: Request) -> Response:
        return await _respond_in_thread(request, QueryParams(), respond)

    return Route(path, endpoint)


def action(path: str, act: Callable[[PageRequest], ActionResult]) -> Route:
    def respond(page_request: PageRequest) -> Response:
        try:
            result = act(page_request)
        except (ApxError, OSError) as error:
            errors = [
                {"field": name, "message": reword_for_browser(sanitize_text(text, page_request.redactor))}
                for name, text in _errors_by_field(error)
            ]
            return JSONResponse({"errors": errors}, 422)
        message = reword_for_browser(sanitize_text(result.message, page_request.redactor))
        return JSONResponse(
            {"message": message, "location": result.location, "regions": result.regions, "undo": result.undo}
        )

    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > _MAX_FORM_BYTES:
                return PlainTextResponse("This is too long to save: the limit for a form is 1 MiB.\n", 413)
        fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        return await _respond_in_thread(request, QueryParams(fields), respond)

    return Route(path, endpoint, methods=["POST"])


async def _respond_in_thread(
    request: Request, form: QueryParams, respond: Callable[[PageRequest], Response]
) -> Response:
    workspace: Workspace = request.app.state.site.workspace()

    def handle(thread_workspace: Workspace) -> Response:
        return respond(PageRequest(thread_workspace, request.path_params, request.query_params, form, time.time()))

    try:
        return await workspace.in_thread(handle)
    except Exception:
        log.exception("%s: this is a bug in apx", request.url.path)
        return PlainTextResponse("This is a bug in apx. Its log says where.\n", 500)


def _errors_by_field(error: Exception) -> list[tuple[str, str]]:
    if isinstance(error, InvalidFileError):
        return [(problem.key.lower(), problem.message) for problem in error.problems]
    if isinstance(error, FieldError):
        return [(error.name, str(error))]
    return [("", str(error))]

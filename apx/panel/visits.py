"""One request, as a page or an action sees it. Each runs in a thread, with a workspace of its own."""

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
from apx.ledger import overview
from apx.ledger.routines import Applied
from apx.panel.rendering import fit_to_show, render
from apx.system.secrets import Mask
from apx.workspace import Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")

PAGE_SIZE = 50
_LARGEST_FORM = 1024 * 1024
_MOST_PAGES = 10_000


class FieldError(ApxError):
    """It belongs beside one field of the form."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


@dataclass(frozen=True)
class Slice(Generic[T]):
    items: Sequence[T]
    number: int
    has_more: bool


@dataclass(frozen=True)
class Done:
    """What the page's script does next: say this, and go there, fill in these elements, or else refresh."""

    said: str = ""
    location: str = ""
    regions: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Visit:
    workspace: Workspace
    path: Mapping[str, Any]
    query: Mapping[str, str]
    form: QueryParams
    now: float

    @cached_property
    def mask(self) -> Mask:
        return self.workspace.mask()

    @property
    def routine(self) -> Applied:
        return self.workspace.routine("{project}/{id}".format_map(self.path))

    def typed(self, name: str) -> str:
        return self.form.get(name, "").replace("\r\n", "\n")

    def slice(self, first: Callable[[int], Sequence[T]]) -> Slice[T]:
        """The page that the query asks for. `first` gives at least so many items, if there are that many."""
        asked = self.query.get("page", "")[:9]
        number = min(max(int(asked), 1), _MOST_PAGES) if asked.isdecimal() else 1
        items = first((end := number * PAGE_SIZE) + 1)
        return Slice(items[end - PAGE_SIZE : end], number, len(items) > end)

    def part(self, template: str, **values: Any) -> str:
        return render(template, mask=self.mask, zone=self.workspace.config.zone, now=self.now, **values)

    def show(self, template: str, **values: Any) -> str:
        troubled = overview.projects_with_findings(self.workspace.ledger)
        return self.part(template, troubled=troubled, query=self.query, **values)


def page(path: str, view: Callable[[Visit], str]) -> Route:
    def respond(visit: Visit) -> Response:
        try:
            return HTMLResponse(view(visit))
        except (ApxError, OSError) as error:
            status = 503 if isinstance(error, LedgerError | OSError) else 404
            return HTMLResponse(visit.part("trouble.html", message=str(error), troubled=()), status)

    async def endpoint(request: Request) -> Response:
        return await _aside(request, QueryParams(), respond)

    return Route(path, endpoint)


def action(path: str, act: Callable[[Visit], Done]) -> Route:
    def respond(visit: Visit) -> Response:
        try:
            done = act(visit)
        except (ApxError, OSError) as error:
            errors = [{"field": name, "message": fit_to_show(text, visit.mask)} for name, text in _by_field(error)]
            return JSONResponse({"errors": errors}, 422)
        said = fit_to_show(done.said, visit.mask)
        return JSONResponse({"said": said, "location": done.location, "regions": done.regions})

    async def endpoint(request: Request) -> Response:
        body = bytearray()
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_FORM:
                return PlainTextResponse("This is too long to save: the limit for a form is 1 MiB.\n", 413)
        return await _aside(request, QueryParams(parse_qsl(body.decode(errors="replace"), True)), respond)

    return Route(path, endpoint, methods=["POST"])


async def _aside(request: Request, form: QueryParams, respond: Callable[[Visit], Response]) -> Response:
    workspace: Workspace = request.app.state.site.workspace()
    try:
        return await workspace.aside(
            lambda own: respond(Visit(own, request.path_params, request.query_params, form, time.time()))
        )
    except Exception:
        log.exception("%s: this is a bug in apx", request.url.path)
        return PlainTextResponse("This is a bug in apx. The log of `apx serve` says where.\n", 500)


def _by_field(error: Exception) -> list[tuple[str, str]]:
    if isinstance(error, InvalidFileError):
        return [(problem.key.lower(), problem.message) for problem in error.problems]
    return [(error.name if isinstance(error, FieldError) else "", str(error))]

"""Endpoints for monitoring: `/healthz`, which is open, and Prometheus's `/metrics`, which needs a token."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from http import HTTPStatus

from apx import __version__
from apx.ledger import routines, usage
from apx.ledger.notices import State
from apx.panel.address import ensure_metrics_token, ensure_token
from apx.panel.connection import Request, Response
from apx.panel.origins import WRONG_ORIGIN, OriginPolicy
from apx.panel.state import PanelState
from apx.panel.tokens import tokens_match
from apx.scheduler.webhooks import bearer_token
from apx.status import NEED_KINDS, Status, gather_status
from apx.workspace import Workspace

Sample = tuple[Mapping[str, str], float]

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def healthz(is_healthy: bool) -> Response:
    if is_healthy:
        return Response(HTTPStatus.OK, "ok\n")
    return Response(HTTPStatus.SERVICE_UNAVAILABLE, "unhealthy\n")


async def metrics(site: PanelState, request: Request, is_healthy: bool) -> Response:
    if not OriginPolicy(site.host, site.config().panel_url).allows(request.headers):
        return Response(HTTPStatus.FORBIDDEN, WRONG_ORIGIN)
    bearer = bearer_token(request.headers)
    if not (tokens_match(bearer, ensure_metrics_token(site.home)) or tokens_match(bearer, ensure_token(site.home))):
        advice = "Send what is in state/metrics-token as a bearer token.\n"
        return Response(HTTPStatus.UNAUTHORIZED, advice, headers={"WWW-Authenticate": "Bearer"})
    text = await site.workspace().in_thread(lambda workspace: "".join(_gauges(workspace, is_healthy)))
    return Response(HTTPStatus.OK, text, "text/plain; version=0.0.4; charset=utf-8")


def _gauges(workspace: Workspace, is_healthy: bool) -> Iterator[str]:
    ledger = workspace.ledger
    now = time.time()
    status = gather_status(workspace)
    today = datetime.fromtimestamp(now, workspace.config.zone).date()
    held = [({"project": name}, bool(holds)) for name, holds in status.holds.items()]
    invalid_files = {(name, each.file) for name, problems in status.problems.items() for each in problems}
    notices = status.notices
    needs = Counter(need.kind for need in status.needs_you)
    yield _gauge("info", "The version of apx.", [({"version": __version__}, 1)])
    yield _gauge("healthy", "Whether every part of the daemon is working.", [({}, is_healthy)])
    yield _gauge("runs_running", "Runs that are going now.", [({}, len(status.running))])
    yield _gauge("tokens_today", "Tokens used since local midnight.", [({}, usage.tokens_on(ledger, today))])
    yield _gauge("invalid_files", "Files that cannot be applied.", [({}, len(invalid_files))])
    yield _gauge("project_held", "Whether the project's changes are held.", held)
    yield _gauge("notices", "Notices in the ledger.", (({"state": each}, notices.get(each, 0)) for each in State))
    yield _gauge("needs_you", "Things that need the owner.", (({"kind": kind}, needs[kind]) for kind in NEED_KINDS))
    yield from _routine_gauges(workspace, status, now)


def _routine_gauges(workspace: Workspace, status: Status, now: float) -> Iterator[str]:
    labelled = [({"project": each.project, "routine": each.id}, each) for each in routines.list_all(workspace.ledger)]
    failing = {run.routine_key for run in status.failing}
    yield _gauge(
        "routine_active",
        "Whether it is on and not paused.",
        ((labels, each.enabled and each.paused_until <= now) for labels, each in labelled),
    )
    yield _gauge(
        "routine_failing",
        "Whether it is on and its last run failed.",
        ((labels, each.key in failing) for labels, each in labelled),
    )
    yield _gauge(
        "routine_last_success_timestamp_seconds",
        "When its last successful run started.",
        ((labels, each.last_success) for labels, each in labelled if each.last_success),
    )
    yield _gauge(
        "routine_next_slot_timestamp_seconds",
        "When it is next due.",
        ((labels, each.next_slot) for labels, each in labelled if each.next_slot),
    )


def _gauge(name: str, help_text: str, samples: Iterable[Sample]) -> str:
    lines = (f"apx_{name}{_format_labels(labels)} {value:.15g}\n" for labels, value in samples)
    return f"# HELP apx_{name} {help_text}\n# TYPE apx_{name} gauge\n{''.join(lines)}"


def _format_labels(labels: Mapping[str, str]) -> str:
    pairs = ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in labels.items())
    if not pairs:
        return ""
    return "{" + pairs + "}"

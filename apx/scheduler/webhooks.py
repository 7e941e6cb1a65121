"""Accepting webhook deliveries. An accepted one is stored as a request, which `apx serve` then starts."""

import hashlib
import hmac
import json
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from http import HTTPStatus
from typing import Self

from apx.ledger import requests, routines
from apx.ledger.requests import MAX_WAITING
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin
from apx.system.secrets import MissingSecretError
from apx.timetable.slots import is_for_this_machine
from apx.workspace import Workspace

_MIB = 1024 * 1024
MAX_BODY_BYTES = 25 * _MIB
MAX_BYTES_WAITING = 100 * _MIB
_ID_HEADERS = ("x-github-delivery", "idempotency-key", "x-delivery-id")


class WebhookResult(Enum):
    """The HTTP status and message with which a delivery is answered."""

    ACCEPTED = HTTPStatus.ACCEPTED, "Accepted."
    REPEAT = HTTPStatus.OK, "This delivery was accepted before, and does not run again."
    PING = HTTPStatus.OK, "The hook works. A ping starts no run."
    NOT_SIGNED = HTTPStatus.UNAUTHORIZED, "Send the routine's secret as a bearer token, or sign the body with it."
    UNKNOWN = HTTPStatus.NOT_FOUND, "No routine has a webhook at this address."
    TOO_SLOW = HTTPStatus.REQUEST_TIMEOUT, "The body took too long to arrive."
    OFF = HTTPStatus.CONFLICT, "The routine is off."
    PAUSED = HTTPStatus.CONFLICT, "The routine is paused."
    ELSEWHERE = HTTPStatus.CONFLICT, "The routine does not run on this machine."
    TOO_LARGE = HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"The body is past the limit of {MAX_BODY_BYTES // _MIB} MiB."
    TOO_MANY = HTTPStatus.TOO_MANY_REQUESTS, "Too many deliveries are waiting. Send this one again later."
    NO_SECRET = HTTPStatus.SERVICE_UNAVAILABLE, "The routine's secret is not set: see `apx secrets set`."
    NOT_RECORDED = HTTPStatus.SERVICE_UNAVAILABLE, "The delivery could not be recorded. Send it again later."

    def __init__(self, status: HTTPStatus, message: str) -> None:
        self.status, self.message = status, message


@dataclass(frozen=True)
class WebhookHeaders:
    """What the headers of a webhook delivery say."""

    bearer: str
    signature: str
    id: str
    is_ping: bool

    @classmethod
    def from_headers(cls, headers: Mapping[str, str]) -> Self:
        delivery_id = ""
        for name in _ID_HEADERS:
            if headers.get(name):
                delivery_id = headers[name]
                break
        return cls(
            bearer_token(headers),
            headers.get("x-hub-signature-256", "").lower(),
            delivery_id,
            headers.get("x-github-event") == "ping",
        )

    def has_valid_token(self, secret: bytes) -> bool:
        return bool(secret) and hmac.compare_digest(self.bearer.encode("latin-1"), secret)

    def has_valid_signature(self, body: bytes, secret: bytes) -> bool:
        expected = f"sha256={hmac.new(secret, body, 'sha256').hexdigest()}"
        return bool(secret) and hmac.compare_digest(self.signature.encode(), expected.encode())


@dataclass(frozen=True)
class Webhook:
    """A routine that has a webhook, with its secret."""

    routine: AppliedRoutine
    secret: bytes = field(repr=False)


def bearer_token(headers: Mapping[str, str]) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def check_headers(workspace: Workspace, address: str, delivery: WebhookHeaders) -> Webhook | WebhookResult:
    """Check all that can be checked before the body is read. Return the webhook, or the refusal."""
    if not (delivery.bearer or delivery.signature):
        return WebhookResult.NOT_SIGNED
    hook = _find_webhook(workspace, address)
    if isinstance(hook, Webhook) and not delivery.signature and not delivery.has_valid_token(hook.secret):
        return WebhookResult.NOT_SIGNED
    return hook


def accept(workspace: Workspace, hook: Webhook, delivery: WebhookHeaders, body: bytes, now: float) -> WebhookResult:
    """Authenticate a delivery and, unless it is a ping, a repeat or refused, queue a run for it."""
    if not (delivery.has_valid_token(hook.secret) or delivery.has_valid_signature(body, hook.secret)):
        return WebhookResult.NOT_SIGNED
    if delivery.is_ping:
        return WebhookResult.PING
    ledger, key = workspace.ledger, hook.routine.key
    delivery_id = hashlib.sha256(delivery.id.encode()).hexdigest() if delivery.id else None
    with ledger.transaction():
        if delivery_id and requests.is_duplicate(ledger, key, delivery_id):
            return WebhookResult.REPEAT
        refusal = _refusal(workspace, routines.by_key(ledger, key), len(body), now)
        if refusal:
            return refusal
        requests.add(ledger, key, Origin.WEBHOOK, now, delivery_id, body)
    return WebhookResult.ACCEPTED


def _find_webhook(workspace: Workspace, address: str) -> Webhook | WebhookResult:
    project, _, routine_id = address.partition("/")
    for routine in routines.with_id(workspace.ledger, unicodedata.normalize("NFC", routine_id)):
        if routine.project != project or routine.removed:
            continue
        secret_reference = json.loads(routine.spec).get("webhook")
        if not secret_reference:
            continue
        try:
            return Webhook(routine, workspace.secrets.resolve(secret_reference).encode())
        except MissingSecretError:
            return WebhookResult.NO_SECRET
    return WebhookResult.UNKNOWN


def _refusal(workspace: Workspace, routine: AppliedRoutine, size: int, now: float) -> WebhookResult | None:
    if routine.removed or not routine.enabled:
        return WebhookResult.OFF
    if routine.paused_until > now:
        return WebhookResult.PAUSED
    if not is_for_this_machine(routine, workspace.config):
        return WebhookResult.ELSEWHERE
    if requests.count_waiting(workspace.ledger, routine.key) >= MAX_WAITING:
        return WebhookResult.TOO_MANY
    if requests.bytes_waiting(workspace.ledger, routine.key) + size > MAX_BYTES_WAITING:
        return WebhookResult.TOO_MANY
    return None

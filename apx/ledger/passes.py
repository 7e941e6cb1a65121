"""When `apx serve --once` last ran, and whether a timer seems to be calling it."""

from apx.ledger import Ledger, settings

# Two passes that are further apart than this many seconds are not taken for a timer's.
_MAX_INTERVAL = 2 * 3600


def record(ledger: Ledger, started: float) -> None:
    with ledger.transaction():
        settings.put(ledger, "pass_interval", str(started - latest(ledger)))
        settings.put(ledger, "last_pass", str(started))


def latest(ledger: Ledger) -> float:
    """Return when the last complete pass started, or 0."""
    return float(settings.get(ledger, "last_pass") or 0)


def is_on_timer(ledger: Ledger, now: float) -> bool:
    """Tell whether passes keep coming: the next is not yet a whole interval late."""
    interval = float(settings.get(ledger, "pass_interval") or 0)
    return interval <= _MAX_INTERVAL and 0 <= now - latest(ledger) < 2 * interval

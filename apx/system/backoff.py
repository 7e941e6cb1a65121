"""How long to wait before trying again."""

# Past this, the wait is longer than any limit, and a larger power could overflow.
_MAX_DOUBLINGS = 16


def backoff(failures: int, first: float, longest: float) -> float:
    """Return `first` seconds, doubled for each earlier failure, and `longest` at most."""
    return min(first * 2.0 ** min(failures, _MAX_DOUBLINGS), longest)

"""The labels of a notice's buttons. They are apart from `spec` to keep listings light."""

from collections.abc import Iterable

APPROVE = "Approve"
DECLINE = "Decline"
LATER = "Later"
NOT_USEFUL = "Not useful"
PAUSE = "Pause"

MAX_BUTTONS = 8
MAX_LABEL_LENGTH = 40


def check_labels(labels: Iterable[str]) -> None:
    """Raise ValueError unless these can be the labels of a routine's buttons."""
    built_in = {normalize_label(label) for label in (APPROVE, DECLINE, LATER, NOT_USEFUL, PAUSE)}
    seen = set()
    for label in labels:
        name = normalize_label(label)
        if name in built_in:
            raise ValueError(f"`{label}` is one of apx's own buttons: choose another label.")
        if name in seen:
            raise ValueError(f"`{label}` is there twice: keep one.")
        if not name or len(label) > MAX_LABEL_LENGTH or "\n" in label or "=" in label:
            raise ValueError(f"A label is one line of at most {MAX_LABEL_LENGTH} characters, without `=`.")
        seen.add(name)
    if len(seen) > MAX_BUTTONS:
        raise ValueError(f"A routine can have {MAX_BUTTONS} buttons at most.")


def normalize_label(label: str) -> str:
    """Return a label without the letter case and spacing, which do not tell two apart."""
    return " ".join(label.casefold().split())

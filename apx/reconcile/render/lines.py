"""The lines that differ between two texts."""

import difflib


def changed_lines(old: str, new: str) -> list[str]:
    """List the removed and added lines, each after its sign. A line that has moved is shown with its neighbours."""
    lines = _diff(old, new, context=0)
    removed = {line[2:] for line in lines if line.startswith("-") and line[2:].strip()}
    if any(line[2:] in removed for line in lines if line.startswith("+")):
        return _diff(old, new, context=1)
    return lines


def _diff(old: str, new: str, context: int) -> list[str]:
    old_lines = old.removesuffix("\n").split("\n") if old else []
    new_lines = new.removesuffix("\n").split("\n") if new else []
    lines = list(difflib.unified_diff(old_lines, new_lines, n=context, lineterm=""))[2:]
    return [f"{line[0]} {line[1:]}" for line in lines if not line.startswith("@")]

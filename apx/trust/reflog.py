"""Reading from git's reflog which commits were made in this clone, and which of them are copies of others."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

LOG_FORMAT = "%H %gD %gs"

_WRITE_ACTIONS = ("commit", "commit (initial)", "commit (merge)", "revert")
_PICK_ACTIONS = ("cherry-pick", "commit (cherry-pick)", "commit (rebase)", "am", "rebase")
# These follow `rebase` or `pull` and its arguments.
_PICK_STEPS = ("(pick)", "(reword)", "(edit)", "(continue)")
_SQUASH_STEPS = ("(squash)", "(fixup)")


class Entry(NamedTuple):
    """One move of a ref. A commit's subject, which anyone can write, is only ever in `detail`."""

    before: str
    after: str
    action: str
    detail: str


@dataclass
class Reflog:
    """How commits came to be in this clone. One that is in none of these came from elsewhere."""

    written: set[str] = field(default_factory=set)
    picked: set[str] = field(default_factory=set)
    """The copies that a rebase, a cherry-pick or `git am` made. The reflog does not name their originals."""
    amended: dict[str, str] = field(default_factory=dict)
    """Each commit that replaced another, with the one that it replaced."""
    squashed: dict[str, str] = field(default_factory=dict)
    """Each commit that a rebase squashed others into, with the tip that the rebase began from."""


def parse_reflog(listing: str) -> Reflog:
    """Read what `git log --walk-reflogs` prints in `LOG_FORMAT`."""
    logs = dict(_entries_by_ref(listing))
    rebased_from = {
        entry.after: entry.before
        for ref, entries in logs.items()
        for entry in entries
        if ref.startswith("refs/heads/") and entry.action.endswith("(finish)")
    }
    reflog = Reflog()
    for entries in logs.values():
        for entry in entries:
            _add_entry(reflog, entry)
        reflog.squashed.update(_squashes(entries, rebased_from))
    return reflog


def _entries_by_ref(listing: str) -> Iterator[tuple[str, list[Entry]]]:
    """Yield each ref with its entries, oldest first."""
    moves: dict[str, dict[int, tuple[str, str]]] = defaultdict(dict)
    for commit, ref, age, message in re.findall(r"^(\w+) (\S+)@\{(\d+)\} (.*)", listing, re.MULTILINE):
        moves[ref][int(age)] = commit, message
    for ref, by_age in moves.items():
        entries, before = [], ""
        for _, (commit, message) in sorted(by_age.items(), reverse=True):
            action, _, detail = message.partition(": ")
            entries.append(Entry(before, commit, action, detail))
            before = commit
        yield ref, entries


def _add_entry(reflog: Reflog, entry: Entry) -> None:
    action = entry.action
    if action in _WRITE_ACTIONS or action.endswith("(merge)"):
        reflog.written.add(entry.after)
    elif action == "commit (amend)" or action.endswith(_SQUASH_STEPS):
        if entry.before not in ("", entry.after):
            reflog.amended[entry.after] = entry.before
    elif action in _PICK_ACTIONS or action.endswith(_PICK_STEPS):
        if entry.detail != "fast-forward":
            reflog.picked.add(entry.after)
    elif action.startswith(("merge ", "pull")) and entry.detail.startswith("Merge made by"):
        reflog.written.add(entry.after)


def _squashes(entries: list[Entry], rebased_from: dict[str, str]) -> dict[str, str]:
    """Map the commits that rebases squashed to the tips that those rebases began from."""
    tips: dict[str, str] = {}
    tip = ""
    in_this_rebase: list[str] = []
    for entry in entries:
        if entry.action.endswith("(start)"):
            tip, in_this_rebase = entry.before, []
        elif entry.action.endswith(_SQUASH_STEPS) and tip:
            tips[entry.after] = tip
            in_this_rebase.append(entry.after)
        elif entry.action.endswith("(finish)") and entry.after in rebased_from:
            # `git rebase main topic` does not begin from what was checked out.
            tips.update(dict.fromkeys(in_this_rebase, rebased_from[entry.after]))
    return tips

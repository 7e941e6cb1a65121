"""`call: new`: choosing the items that a routine has not handled."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from apx.ledger import handled
from apx.runs.context import RunContext
from apx.runs.results import PreResult
from apx.runs.sources import Item, ItemList, Reading, item_key
from apx.system.output import MAX_OUTPUT_BYTES, clip

_LINES_SCOPE = "lines"
# Stands among the handled items of a feed that has been read before, even if it was empty then.
_READ_BEFORE = ""
_MAX_DEPARTED_ITEMS = 10_000


def lines_of(text: str) -> ItemList:
    lines = dict.fromkeys(line.rstrip() for line in text.split("\n") if line.strip())
    return ItemList(_LINES_SCOPE, [Item(item_key(line.strip()), line) for line in lines])


async def keep_new(run: RunContext, pre: PreResult, reading: Reading) -> PreResult:
    """Narrow the output to the new items that fit in one run. They are marked only with the action's result."""
    new = await find_new(run, reading.lists)
    batch = _first_batch(new[: reading.max_items], len(reading.separator))
    output = reading.separator.join(clip(item.text) for _, item in batch)
    keys = tuple((scope, item.key) for scope, item in batch)
    return replace(pre, output=output, new_items=keys, later_items=len(new) - len(batch))


async def find_new(run: RunContext, lists: Sequence[ItemList]) -> list[tuple[str, Item]]:
    """Return the new items with their scopes. Record what needs no action: a feed's history, and what has left."""
    ledger, routine_key = run.workspace.ledger, run.routine.key
    new: list[tuple[str, Item]] = []
    history: list[tuple[str, str]] = []
    departed: list[tuple[str, str]] = []
    for scope, items, is_history in lists:
        known = handled.items(ledger, routine_key, scope)
        present = {item.key: item for item in items}
        if not is_history:
            known_keys = set(known)
            departed += [(scope, key) for key in known if key not in present]
            new += [(scope, item) for key, item in present.items() if key not in known_keys]
        elif not known:
            history += [(scope, key) for key in (_READ_BEFORE, *present)]
        else:
            unhandled, keys = _match_history(known, items)
            new += [(scope, item) for item in unhandled]
            history += [(scope, key) for key in keys.difference(known)]
            departed += [(scope, key) for key in known if key not in keys]

    def record() -> None:
        handled.add_items(ledger, routine_key, history, time.time())
        handled.forget_items(ledger, routine_key, departed)

    if history or departed:
        await run.record(record)
    return new


def _match_history(known: Sequence[str], items: Sequence[Item]) -> tuple[list[Item], set[str]]:
    """Return a feed's new items, and the keys by which to know its handled ones from now on.

    An item with a known identity is handled, unless it has kept none of its aliases: then it was updated. One with a
    new identity is handled if it shares an alias with one that has left since the last reading. Aliases are then
    dropped, since the same words at a later time are news, as in "down", "up", "down".
    """
    present = {_identity(item.key): item for item in items}
    versions = defaultdict(list)
    for key in known:
        versions[_identity(key)].append(key)
    gone = {_identity(key): key for key in known if _identity(key) not in present and key != _READ_BEFORE}
    # One item in another's place is news. It is not when the whole feed has been given new ids.
    is_renamed = len(present) > 1 and present.keys().isdisjoint(versions)
    owners = {alias: identity for identity, key in gone.items() for alias in _aliases(key, with_place=is_renamed)}
    new = []
    keys = {_READ_BEFORE}
    for identity, item in present.items():
        if identity in versions:
            known_aliases = {alias for key in versions[identity] for alias in _aliases(key)}
            if known_aliases and known_aliases.isdisjoint(_aliases(item.key)):
                new.append(Item(item.key, f"Updated: {item.text}"))
                keys.update(versions[identity])
            else:
                keys.add(item.key)
            continue
        former = [owners[alias] for alias in _aliases(item.key, with_place=True) if owners.get(alias) in gone]
        if former:
            del gone[former[0]]
            keys.add(item.key)
        else:
            new.append(item)
    return new, keys.union(list(gone)[-_MAX_DEPARTED_ITEMS:])


def _identity(key: str) -> str:
    return key.partition(" ")[0]


def _aliases(key: str, *, with_place: bool = False) -> list[str]:
    names = key.split()
    return names[1:] if with_place else names[2:]


def _first_batch(new: list[tuple[str, Item]], separator_size: int) -> list[tuple[str, Item]]:
    size = 0
    for count, (_, item) in enumerate(new):
        size += len(item.text.encode()) + separator_size
        if count and size > MAX_OUTPUT_BYTES:
            return new[:count]
    return new

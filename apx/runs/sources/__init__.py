"""A module for each source in `apx.spec.sources`. Its `read` returns a `Reading`, or raises ApxError."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from apx.runs.context import RunContext


class Item(NamedTuple):
    key: str
    """What tells it from every other item of its list: see `item_key`. A feed's item adds its place and aliases."""
    text: str


class ItemList(NamedTuple):
    """All that one place holds now, such as one feed, in the order in which to handle it."""

    scope: str
    items: Sequence[Item]
    is_history: bool = False
    """Whether its first reading is old news, and an item that leaves and returns is too."""


@dataclass(frozen=True)
class Reading:
    lists: Sequence[ItemList] = ()
    text: str | None = None
    """The whole output, of a source that gives text. Its items are then its lines."""
    separator: str = "\n"
    max_items: int | None = None
    """The most items that one run can handle."""
    problem: str | None = None
    """Why a part could not be read. The rest is handled, and then the run fails."""
    postponed: str | None = None
    """Why there is nothing to read yet, which is no failure."""


def item_key(identity: str) -> str:
    return hashlib.blake2b(identity.encode(errors="surrogatepass"), digest_size=12).hexdigest()


async def read_source(name: str, run: "RunContext") -> Reading:
    reading: Reading = await import_module(f"{__name__}.{name}").read(run)
    return reading

"""The traits of each source: a key that stands in place of `pre`, read by its module in `apx/runs/sources`."""

import re
from typing import NamedTuple


class SourceTraits(NamedTuple):
    call: str
    """What `call` defaults to."""
    keys: tuple[str, ...] = ()
    """The keys that mean something only beside it."""
    is_remote: bool = False
    """Whether reading it waits on the network. Meanwhile its run takes no place among commands or agents."""
    sends_changes: bool = False
    """Whether a prompt with no placeholder gets `{{changes}}`, and not the whole output."""


SOURCES = {
    "feed": SourceTraits(call="new", keys=("headers",), is_remote=True),
    "page": SourceTraits(call="changed", keys=("headers", "select"), is_remote=True, sends_changes=True),
    "files": SourceTraits(call="new"),
}

REMOTE_SOURCES = tuple(name for name, traits in SOURCES.items() if traits.is_remote)


def fixed_folder(pattern: str) -> str:
    """Return the deepest folder that holds every match of a `files` pattern."""
    before_wildcard = re.split(r"[*?\[]", pattern)[0]
    return before_wildcard.rpartition("/")[0] or "."

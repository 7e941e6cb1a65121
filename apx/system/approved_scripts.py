"""What an apply approves of a routine's or a server's scripts. It is apart from `scripts` to keep listings light."""

from typing import NamedTuple


class ApprovedScripts(NamedTuple):
    """The files that some commands may run, as they were at one moment. Both fields are sorted."""

    paths: tuple[str, ...] = ()
    """The candidate paths: each word of the commands that may name a file, whether or not one is there."""
    hashes: tuple[tuple[str, str], ...] = ()
    """The path in the project and the hash of each script that those led to."""


NO_SCRIPTS = ApprovedScripts()

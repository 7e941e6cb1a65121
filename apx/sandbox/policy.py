"""What a sandboxed process may do with files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Policy:
    """The files that a sandboxed process may use. Everything else is refused.

    Every path is real and absolute, and covers all that is below it. Where two overlap the longer one decides, and
    a grant wins over a refusal of the same path. Reading and writing are granted separately.
    """

    read: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()
    listable: tuple[str, ...] = ()
    """Folders whose names can be listed although something in them is unreadable."""
    write: tuple[str, ...] = ()
    """Where it may write data. It cannot make a link or change a run bit there."""
    unwritable: tuple[str, ...] = ()
    own: tuple[str, ...] = ()
    """Folders in which it may do anything, such as install programs."""

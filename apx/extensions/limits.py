"""What plugins are held to."""

from dataclasses import dataclass

from apx.extensions.addresses import AddressRule, is_public_from_here

LONGEST_CONTEXT = 4000
MOST_RESTARTS = 3
RESTART_WINDOW = 300.0


@dataclass(frozen=True)
class Limits:
    """Times are in seconds."""

    context: float = 2.0
    """For a run's context, starting the plugin included."""
    work: float = 60.0
    """For `activate`, and for the listeners of one event."""
    pulse: float = 15.0
    """How often a plugin is asked for a sign of life, and how long it has to give one."""
    restart: float = 1.0
    """The pause before a restart."""
    may_reach: AddressRule = is_public_from_here

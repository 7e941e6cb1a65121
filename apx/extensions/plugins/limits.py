"""The limits on plugins."""

from dataclasses import dataclass

from apx.extensions.plugins.network_policy import AddressRule, is_public_from_here

MAX_CONTEXT_CHARS = 4000
MAX_RESTARTS = 3
RESTART_WINDOW = 300.0


@dataclass(frozen=True)
class PluginLimits:
    """A plugin's timeouts, in seconds, and the rule for which addresses it may reach."""

    context: float = 2.0
    """The timeout for a run's context, including the time to start the plugin."""
    work: float = 60.0
    """The timeout for `activate`, and for the listeners of one event."""
    ping_interval: float = 15.0
    """How often a plugin is pinged, and how long it has to answer."""
    restart: float = 1.0
    """The pause before a restart."""
    may_reach: AddressRule = is_public_from_here

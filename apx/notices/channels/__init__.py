"""Channels. Each type has a section in `apx.spec.channels`, and a module of its name here with a `transport`."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from apx.errors import ApxError
from apx.system.secrets import Secrets
from apx.system.text import did_you_mean
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.notices.channels.receiver import Receiver
    from apx.notices.channels.transport import Transport


def channel_problem(workspace: Workspace, name: str | None) -> str | None:
    """Return why a channel cannot work, or None if it can. A `name` of None means the default channel.

    Having no channel at all is not a problem, because notices then stay in the inbox.
    """
    config = workspace.config_summary
    name = name or config.default_channel
    if not name:
        return None
    if name not in config.channels:
        hint = did_you_mean(name, config.channels) or " Add it under `channels` in config.yaml."
        return f"There is no channel named `{name}`.{hint}"
    try:
        for secret in config.channels[name]:
            workspace.secrets.get(secret)
    except ApxError as error:
        return f"The channel `{name}` cannot work yet. {error}"
    return None


def with_secrets(section: Any, secrets: Secrets) -> Any:
    """Return a copy of a channel's config section with its secrets filled in."""
    filled = {key: secrets.resolve(value).strip() for key, value in section if isinstance(value, str)}
    return section.model_copy(update=filled)


def transport_for(section: Any, secrets: Secrets) -> "Transport":
    """Build a channel's transport, importing its module on first use. Raises ApxError if a secret is not set."""
    make = cast("Callable[[Any], Transport]", import_module(f"{__name__}.{section.type}").transport)
    return make(with_secrets(section, secrets))


def hears_replies(section: Any) -> bool:
    return bool(getattr(section, "replies", False))


def receivers_for(sections: Mapping[str, Any]) -> "list[Receiver]":
    """Build the receivers for channels that hear replies. Their sections must have the secrets filled in."""
    found: list[Receiver] = []
    for kind in {section.type for section in sections.values()}:
        of_kind = {name: section for name, section in sections.items() if section.type == kind}
        found += import_module(f"{__name__}.{kind}").receivers(of_kind)
    return found

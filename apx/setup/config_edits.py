"""Edits that add a model or a channel to `config.yaml`. Each is tested first, and its credential saved as a secret."""

import asyncio
from collections.abc import Container, Mapping
from contextlib import closing
from dataclasses import dataclass, field

from apx.agents.llm.check import check_models
from apx.agents.llm.endpoints import DEFAULT_MODEL
from apx.errors import ApxError, InvalidFileError
from apx.notices.channel_status import send_test
from apx.spec.channels import Channel
from apx.spec.config import Config, parse_config
from apx.spec.documents.editor import Edits, edit
from apx.spec.providers import PROVIDERS
from apx.system.secrets import Secrets
from apx.workspace import Workspace


@dataclass(frozen=True)
class Credential:
    key: str
    """The config key that the credential belongs under."""
    name: str
    """The name to give its secret, if that name is free."""
    value: str = field(repr=False)


@dataclass(frozen=True)
class ConfigEntry:
    section: str
    name: str
    edits: Edits
    """The edits go key by key, so that the entry's other keys and its comments stay."""
    credential: Credential | None = None

    @property
    def channel_type(self) -> str | None:
        """The type of the channel that this adds, or None for a model."""
        kind = self.edits.get(("channels", self.name, "type"))
        return str(kind) if kind else None

    def with_credential_as(self, text: str) -> Edits:
        edits = dict(self.edits)
        if self.credential:
            edits[self.section, self.name, self.credential.key] = text
        return edits


def model_entry(provider: str, name: str, base_url: str | None, key: str | Credential | None) -> ConfigEntry:
    """Make the entry for the default model. `key` is a new credential, or the text that refers to a stored one."""
    keys = {"provider": provider, "name": name, "base_url": base_url}
    if isinstance(key, Credential):
        return ConfigEntry("models", DEFAULT_MODEL, _entry_edits("models", DEFAULT_MODEL, keys), key)
    return ConfigEntry("models", DEFAULT_MODEL, _entry_edits("models", DEFAULT_MODEL, {**keys, "api_key": key}))


def channel_entry(
    config: Config, kind: str, keys: Mapping[str, object], credential: Credential | None = None
) -> ConfigEntry:
    """Make the entry for a new default channel. It replaces the current default only if that is of the same type."""
    name = config.default_channel
    if not name or default_channel_of_type(config, kind) is None:
        name = _unused_name(kind, config.channels)
    edits = dict(_entry_edits("channels", name, {"type": kind, **keys}))
    has_other_channels = any(other != name for other in config.channels)
    if has_other_channels:
        edits[("notify",)] = name
    return ConfigEntry("channels", name, edits, credential)


def default_channel_of_type(config: Config, kind: str) -> Channel | None:
    channel = config.channels.get(config.default_channel or "")
    if channel and channel.type == kind:
        return channel
    return None


def reusable_api_key(config: Config, provider: str, base_url: str | None) -> str | None:
    """Return the default model's `api_key`, unless it was given for a different server than this one."""
    model = config.models.get(DEFAULT_MODEL)
    new_url = base_url or PROVIDERS[provider].url
    if model is None or not model.address or not new_url:
        return None
    if model.address.rstrip("/") != new_url.rstrip("/"):
        return None
    return model.api_key


def check_entry(workspace: Workspace, entry: ConfigEntry) -> str | None:
    """Ask the model or send a test message, and store nothing. Return any warning, or raise ApxError."""
    value = entry.credential.value if entry.credential else ""
    _, config = _edited_config(workspace, entry.with_credential_as(value))
    with closing(Workspace(workspace.home)) as trial:
        trial.config = config
        if entry.section == "channels":
            return asyncio.run(send_test(trial, entry.name))
        check = check_models(trial, [entry.name])[entry.name]
    if check.error:
        raise ApxError(check.error)
    return "\n".join(check.warnings) or None


def save(workspace: Workspace, entry: ConfigEntry) -> str | None:
    """Write an entry to the config, and return the name of the secret that holds its credential, if any."""
    credential = entry.credential
    name = _secret_name(workspace.secrets, credential) if credential else None
    content, config = _edited_config(workspace, entry.with_credential_as(f"secret://{name}"))
    if credential and name:
        workspace.secrets.set(name, credential.value)
    workspace.save_config(content, config)
    return name


def set_timezone(workspace: Workspace, name: str) -> None:
    workspace.save_config(*_edited_config(workspace, {("timezone",): name}))


def _entry_edits(section: str, name: str, keys: Mapping[str, object]) -> Edits:
    return {(section, name, key): value for key, value in keys.items()}


def _unused_name(name: str, taken: Container[str]) -> str:
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name}-{number}"
    return candidate


def _secret_name(secrets: Secrets, credential: Credential) -> str:
    """Choose a name for a credential that overwrites no other secret.

    Another model or a routine may send that secret to a server that must not get this value.
    """
    taken = {name for name in secrets.names() if secrets.get(name) != credential.value}
    return _unused_name(credential.name, taken)


def _edited_config(workspace: Workspace, edits: Edits) -> tuple[bytes, Config]:
    file = workspace.home.config_file
    content = edit(file.read_bytes() if file.exists() else b"", str(file), edits)
    try:
        return content, parse_config(content, str(file))
    except InvalidFileError as error:
        # Leave out the line numbers, which refer to a file that was never written.
        raise ApxError("\n".join(f"{problem.key}: {problem.message}" for problem in error.problems)) from None

"""A model or a channel on its way into `config.yaml`: tried first, and saved with its credential as a secret."""

import asyncio
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count

from apx.agents.endpoints import DEFAULT
from apx.errors import ApxError, InvalidFileError
from apx.notices.checkup import send_test
from apx.spec.channels import Channel
from apx.spec.config import Config, parse_config
from apx.spec.editing import Edits, edit
from apx.spec.models import OWN_ADDRESSES
from apx.system.files import write_atomically
from apx.system.secrets import Secrets
from apx.upkeep.trial import model_troubles
from apx.workspace import Workspace


@dataclass(frozen=True)
class Credential:
    key: str
    """The key of the entry that it belongs under."""
    name: str
    """What to call its secret, if that name is free."""
    value: str = field(repr=False)


@dataclass(frozen=True)
class Entry:
    section: str
    name: str
    edits: Edits
    """Key by key, so that the entry's other keys and its comments stay."""
    credential: Credential | None = None

    def with_credential_as(self, text: str) -> Edits:
        return {**self.edits, **({(self.section, self.name, self.credential.key): text} if self.credential else {})}


def model_entry(provider: str, name: str, base_url: str | None, key: str | Credential | None) -> Entry:
    """The default model. `key` is a new one, or what to write for one that is stored already."""
    keys = {"provider": provider, "name": name, "base_url": base_url}
    if isinstance(key, Credential):
        return Entry("models", DEFAULT, _under("models", DEFAULT, keys), key)
    return Entry("models", DEFAULT, _under("models", DEFAULT, {**keys, "api_key": key}))


def channel_entry(config: Config, kind: str, keys: Mapping[str, object], credential: Credential | None = None) -> Entry:
    """It becomes the usual channel. It takes the place of the usual one only if that is of its type."""
    name = config.default_channel if usual_channel(config, kind) else None
    name = name or _first_free(kind, config.channels)
    notify: Edits = {("notify",): name} if config.channels.keys() - {name} else {}
    return Entry("channels", name, {**_under("channels", name, {"type": kind, **keys}), **notify}, credential)


def usual_channel(config: Config, kind: str) -> Channel | None:
    channel = config.channels.get(config.default_channel or "")
    return channel if channel and channel.type == kind else None


def key_for(config: Config, provider: str, base_url: str | None) -> str | None:
    """The default model's `api_key`, unless that would send it to another server than it was given for."""
    model, own = config.models.get(DEFAULT), OWN_ADDRESSES[provider]
    is_same = model and (model.base_url or OWN_ADDRESSES[model.provider]).rstrip("/") == (base_url or own).rstrip("/")
    return model.api_key if model and is_same else None


def try_out(workspace: Workspace, entry: Entry) -> str | None:
    """Ask the model or send a test message, with nothing stored. It gives any caution, or raises ApxError."""
    _, config = _edited(workspace, entry.with_credential_as(entry.credential.value if entry.credential else ""))
    with closing(Workspace(workspace.home)) as trial:
        trial.config = config
        if entry.section == "channels":
            return asyncio.run(send_test(trial, entry.name))
        if trouble := model_troubles(trial, [entry.name])[entry.name]:
            raise ApxError(trouble)
    return None


def save(workspace: Workspace, entry: Entry) -> str | None:
    """The name of the secret that holds its credential."""
    credential = entry.credential
    name = _secret_name(workspace.secrets, credential) if credential else None
    content, config = _edited(workspace, entry.with_credential_as(f"secret://{name}"))
    if credential and name:
        workspace.secrets.set(name, credential.value)
    _write(workspace, content, config)
    return name


def set_timezone(workspace: Workspace, name: str) -> None:
    _write(workspace, *_edited(workspace, {("timezone",): name}))


def _under(section: str, name: str, keys: Mapping[str, object]) -> Edits:
    return {(section, name, key): value for key, value in keys.items()}


def _first_free(name: str, taken: Mapping[str, object]) -> str:
    return next(each for each in (f"{name}-{n}" if n > 1 else name for n in count(1)) if each not in taken)


def _secret_name(secrets: Secrets, credential: Credential) -> str:
    """No secret is overwritten: another model or a routine may send it to a server that must not get this value."""
    others = {name: value for name in secrets.names() if (value := secrets.get(name)) != credential.value}
    return _first_free(credential.name, others)


def _edited(workspace: Workspace, edits: Edits) -> tuple[bytes, Config]:
    file = workspace.home.config_file
    content = edit(file.read_bytes() if file.exists() else b"", str(file), edits)
    try:
        return content, parse_config(content, str(file))
    except InvalidFileError as error:
        # Its lines are those of a file that was never written.
        raise ApxError("\n".join(f"{problem.key}: {problem.message}" for problem in error.problems)) from None


def _write(workspace: Workspace, content: bytes, config: Config) -> None:
    write_atomically(workspace.home.config_file, content)
    workspace.config = config
    workspace.nudge()

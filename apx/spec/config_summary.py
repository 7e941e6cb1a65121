"""The little that listings need of the config. It is cached by the file's hash, so that they need not load pydantic."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo
from importlib.util import source_hash
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from apx import __version__
from apx.errors import InvalidFileError, Problem
from apx.spec.limits import MAX_FILE_SIZE
from apx.system.clock import zone_named
from apx.system.files import read_at_most, write_atomically
from apx.system.home import Home
from apx.system.secrets import REFERENCE

if TYPE_CHECKING:
    from apx.spec.config import Config
    from apx.spec.fields import Section
    from apx.spec.models import Model


class ModelAccess(NamedTuple):
    """The keys of a model that say how to reach it, as they are written."""

    provider: str
    address: str | None
    api_key: str | None


class ConfigSummary(NamedTuple):
    """Some facts about a valid config. None of them is a credential."""

    timezone: str | None
    machine: str
    daily_tokens: int | None
    quiet_hours: Sequence[Sequence[int]] | None
    channels: dict[str, list[str]]
    """The names of the secrets that each channel refers to."""
    default_channel: str | None
    models: dict[str, ModelAccess | None]
    """A model that may have a credential written in it has None, and must be read from the config."""
    models_with_fallback: list[str]
    has_written_credentials: bool

    @property
    def zone(self) -> tzinfo:
        return zone_named(self.timezone)

    def zone_for(self, timezone: str | None) -> tzinfo:
        return zone_named(timezone or self.timezone)


def summarize(config: "Config") -> ConfigSummary:
    return ConfigSummary(
        timezone=config.timezone,
        machine=config.machine,
        daily_tokens=config.daily_tokens,
        quiet_hours=config.budget.quiet_hours,
        channels={name: _secrets_in(section) for name, section in config.channels.items()},
        default_channel=config.default_channel,
        models={name: _access_without_credentials(model) for name, model in config.models.items()},
        models_with_fallback=[name for name, model in config.models.items() if model.fallback],
        has_written_credentials=bool(config.written_credentials()),
    )


def _secrets_in(section: "Section") -> list[str]:
    return [name for _, value in section if isinstance(value, str) for name in REFERENCE.findall(value)]


def _access_without_credentials(model: "Model") -> ModelAccess | None:
    has_written_key = model.api_key and not REFERENCE.fullmatch(model.api_key)
    has_password_or_query = any(mark in (model.base_url or "") for mark in "@?")
    if has_written_key or has_password_or_query:
        return None
    return ModelAccess(model.provider, model.address, model.api_key)


def load_summary(home: Home) -> ConfigSummary:
    """Summarize the config's file as it is now. One that is not valid raises InvalidFileError, and is never cached."""
    content = read_config_file(home.config_file)
    # The host's name is the default of `machine`, and another version may read the same bytes differently.
    inputs = repr((__version__, os.uname().nodename, content))
    # This is the hash by which Python checks its own cached bytecode. hashlib would take 2 ms to load OpenSSL.
    key = source_hash(inputs.encode()).hex()
    with suppress(OSError, ValueError, LookupError, TypeError):
        cached = ConfigSummary(**json.loads(home.config_cache.read_bytes())[key])
        return cached._replace(models={name: keys and ModelAccess(*keys) for name, keys in cached.models.items()})
    from apx.spec.config import parse_config

    summary = summarize(parse_config(content, str(home.config_file)))
    with suppress(OSError):
        write_atomically(home.config_cache, json.dumps({key: summary._asdict()}).encode(), 0o600)
    return summary


def read_config_file(path: Path) -> bytes:
    try:
        return read_at_most(path, MAX_FILE_SIZE)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise InvalidFileError([Problem(str(path), 1, f"This file cannot be read: {error.strerror}.")]) from None

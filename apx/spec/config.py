"""`config.yaml`: what belongs to this machine and its owner, and so never to a repository."""

import socket
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from apx.errors import InvalidFileError, Problem
from apx.spec.budget import Budget
from apx.spec.channels import Channel
from apx.spec.config_summary import read_config_file
from apx.spec.documents import Document, read_document
from apx.spec.fields import Count, CountOrOff, Section, Text, WebAddress, ZoneName
from apx.spec.models import Model
from apx.spec.providers import api_keys_in_environment
from apx.spec.validation import validate
from apx.system.clock import zone_named
from apx.system.secrets import MIN_CREDENTIAL_LENGTH
from apx.system.text import did_you_mean


def _parse_origin(text: str) -> str:
    """Return an address in the form that a browser's `Origin` header has."""
    from pydantic import HttpUrl

    try:
        url = HttpUrl(text)
    except ValueError:
        raise ValueError("This is not a web address: write it like https://apx.home.lan.") from None
    if url.path != "/" or url.query or url.fragment or url.username or url.password:
        raise ValueError("The panel needs a name or a port of its own: write nothing else, as in https://apx.home.lan.")
    return str(url).removesuffix("/")


class Concurrency(Section):
    """How many runs may go at once. The two kinds are counted apart, so slow models never delay commands."""

    commands: Annotated[Count, Field(ge=1, le=200)] = 128
    """Of `shell` and `message` routines."""
    agents: Annotated[Count, Field(ge=1, le=100)] = 16
    """Of `agent`, `watch` and `team` routines."""


class Config(Section):
    """apx's settings. Every key is optional."""

    timezone: ZoneName | None = None
    """Like Europe/Madrid. Default: the machine's."""
    language: Text | None = None
    """The language that agents write in, like `es`. Default: that of the prompt."""
    machine: Text = Field(default_factory=socket.gethostname)
    """What `runs_on` calls this machine. Default: its host name."""
    models: dict[str, Model] = Field(default_factory=dict)
    """By name. `default` serves routines and agents that name none."""
    daily_tokens: CountOrOff = 2_000_000
    """Past this many tokens in a day, model runs fail until midnight."""
    channels: dict[str, Channel] = Field(default_factory=dict)
    """By name."""
    notify: Text | None = None
    """The channel for routines that name none. Default: the only one."""
    budget: Budget = Field(default_factory=Budget)
    concurrency: Concurrency = Field(default_factory=Concurrency)
    heartbeat: WebAddress | None = None
    """A URL that `apx serve` pings every minute while it is healthy."""
    panel_url: Annotated[str, AfterValidator(_parse_origin)] | None = None
    """Where browsers reach the panel, like https://apx.home.lan. Notices then link to their runs."""

    @property
    def zone(self) -> tzinfo:
        return zone_named(self.timezone)

    def zone_for(self, timezone: str | None) -> tzinfo:
        """Return the zone of a routine with this `timezone`, falling back to the config's."""
        return zone_named(timezone or self.timezone)

    @property
    def default_channel(self) -> str | None:
        if self.notify:
            return self.notify
        return next(iter(self.channels), None)

    def credentials(self) -> list[str]:
        """List the credentials to redact: those written out in this file, and API keys in the environment."""
        return [*self.written_credentials(), *api_keys_in_environment()]

    def written_credentials(self) -> list[str]:
        written = [
            getattr(section, key, None)
            for section in (*self.models.values(), *self.channels.values())
            for key in ("api_key", "token", "url")
        ]
        found = [*written, self.heartbeat]
        return [key for key in found if key and len(key) >= MIN_CREDENTIAL_LENGTH and "secret://" not in key]


def load_config(path: Path) -> Config:
    return parse_config(read_config_file(path), str(path))


def parse_config(content: bytes, file: str) -> Config:
    document = read_document(content, file)
    config = validate(Config, document)
    problems = list(_reference_problems(config, document))
    if problems:
        raise InvalidFileError(problems)
    return config


def _reference_problems(config: Config, document: Document) -> Iterator[Problem]:
    if config.notify and config.notify not in config.channels:
        hint = did_you_mean(config.notify, config.channels) or " Add it under `channels`."
        yield document.problem(("notify",), f"There is no channel named `{config.notify}`.{hint}")
    if not config.notify and len(config.channels) > 1:
        message = f"With several channels, say which is the usual one: add `notify: {config.default_channel}`."
        yield document.problem(("channels",), message)
    for name, model in config.models.items():
        if model.fallback and model.fallback not in config.models:
            hint = did_you_mean(model.fallback, config.models) or " Add it under `models`."
            yield document.problem(("models", name, "fallback"), f"There is no model named `{model.fallback}`.{hint}")

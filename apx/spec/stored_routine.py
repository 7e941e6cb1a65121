"""A routine read back from its canonical JSON. It was valid when that was written, so this needs no pydantic."""

import json
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from apx.schedule.rules import format_rules
from apx.spec.actions import ACTIONS, DEFAULT_ACTION
from apx.spec.sources import SOURCES
from apx.system.home import HOME_PROJECT
from apx.system.secrets import REFERENCE

_EMPTY: Mapping[str, str] = MappingProxyType({})


class RoutineProperties:
    """What follows from a routine's keys, for `Routine` and `StoredRoutine` alike."""

    # pydantic would take these for fields.
    if TYPE_CHECKING:
        between: str | None
        except_: Sequence[str]
        until: str | None
        action: str
        agent: str | None
        pre: str | None
        feed: Sequence[str]
        page: str | None
        headers: Mapping[str, str]
        command: str | None
        post: str | None
        buttons: Mapping[str, str]
        env: Mapping[str, str]
        tools: Any
        webhook: str | None

    @property
    def source(self) -> str | None:
        """The key that stands in place of `pre`, if there is one."""
        for name in SOURCES:
            if getattr(self, name):
                return name
        return None

    @property
    def rules(self) -> str:
        """Its `between`, `except` and `until`, in words."""
        return format_rules(self.between, self.except_, self.until)

    @property
    def commands(self) -> list[str]:
        """List every shell command that the routine can run."""
        named = (*self.tools.commands.values(), *self.buttons.values())
        return list(filter(None, (self.pre, self.command, self.post, *named)))

    @property
    def is_team_member(self) -> bool:
        """Whether a team update may tell its notices, which holds for an agent other than Home's."""
        return ACTIONS[self.action].parkable and (self.agent or HOME_PROJECT).lower() != HOME_PROJECT

    @property
    def secrets(self) -> list[str]:
        """List the names of the secrets that the routine refers to."""
        text = " ".join((*self.env.values(), *self.headers.values(), *self.feed, self.page or "", self.webhook or ""))
        return list(dict.fromkeys(REFERENCE.findall(text)))


class StoredTools(NamedTuple):
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    fetch: Sequence[str] = ()
    servers: Sequence[str] | None = None
    extensions: Sequence[str] | None = None
    commands: Mapping[str, str] = _EMPTY
    ask: Sequence[str] = ()


class StoredRoutine(RoutineProperties):
    """The keys of a `Routine` that the linter reads. Canonical JSON leaves out defaults, so they are given here."""

    enabled: bool = True
    schedule: str = "manual"
    between = None
    except_ = ()
    until = None
    after: Mapping[str, str] | None = None
    timezone: str | None = None
    action = DEFAULT_ACTION
    agent = None
    model: str | None = None
    pre = None
    feed = ()
    page = None
    select: str | None = None
    headers = _EMPTY
    files: Sequence[str] = ()
    call: str = "always"
    prompt: str | None = None
    text: str | None = None
    command = None
    post = None
    anchor: bool = False
    buttons = _EMPTY
    channel: str | None = None
    max_silence: str | None = None
    runs_on: Sequence[str] = ()
    env = _EMPTY
    tools: StoredTools = StoredTools()
    webhook = None

    def __init__(self, canonical: str) -> None:
        keys = json.loads(canonical)
        if "except" in keys:
            keys["except_"] = keys.pop("except")
        if "tools" in keys:
            keys["tools"] = StoredTools(**keys["tools"])
        self.__dict__ = keys

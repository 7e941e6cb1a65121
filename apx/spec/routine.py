"""A routine file."""

import json
from functools import cache
from itertools import chain
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from apx.errors import InvalidFileError, Problem
from apx.spec.actions import ACTIONS, DEFAULT_ACTION
from apx.spec.documents import read_document
from apx.spec.fields import (
    Count,
    Duration,
    Keyword,
    Names,
    ScheduleText,
    SecretReference,
    Section,
    SortedByKey,
    Switch,
    Text,
    Value,
    VariableName,
    WebAddress,
    ZoneName,
    one_of,
)
from apx.spec.key_conflicts import find_key_conflicts
from apx.spec.mistakes import find_mistakes
from apx.spec.placeholders import placeholders_in
from apx.spec.routine_fields import Buttons, CatchUp, Command, FilePatterns, Headers, ProjectPaths, WebAddresses
from apx.spec.sources import SOURCES
from apx.spec.stored_routine import RoutineProperties
from apx.spec.timing import AfterRoutine, DayText, Exceptions, HoursText
from apx.spec.validation import keys_of, validate
from apx.system.clock import DAY, HOUR, MINUTE

Call = Literal["always", "output", "changed", "new", "fails", "succeeds", "never"]


class Tools(Section):
    """What the agent may do beyond reading the project."""

    read: ProjectPaths = ()
    """Git-ignored paths that it may read, and credential files, by name."""
    write: ProjectPaths = ()
    """Folders or files that it may write."""
    fetch: Names = ()
    """Hosts that it may fetch from."""
    servers: Names | None = None
    """MCP servers, or `server.tool_*` patterns. Default: every enabled server."""
    extensions: Names | None = None
    """Extensions that it cannot do without. Default: the one whose template has its prompt, if any."""
    commands: Annotated[dict[VariableName, Command], SortedByKey] = Field(default_factory=dict)
    """Commands of yours that it may call. Its argument arrives as `$APX_INPUT`."""
    ask: Names = ()
    """Tools that it may only propose to call, for you to approve: `server.tool`, or a name in `commands`."""


class Watch(Section):
    """When a watch finds something worth a word."""

    commitment_lead: Duration = 48 * HOUR
    """How long before a commitment is due."""
    waiting: Duration = 48 * HOUR
    """How long a task may wait on you untouched."""
    quiet_project: Duration = 7 * DAY
    """How long a project with open tasks may go without a task change or a commit."""
    remind: Duration = 7 * DAY
    """How long before the same signal is new again."""


class Routine(Section, RoutineProperties):
    """A schedule and an action. The routine's id is its file's name."""

    model_config = ConfigDict(serialize_by_alias=True)

    name: Text | None = None
    """A name for people. Default: the id."""
    description: Value | None = None
    """What it is for."""
    enabled: Switch = True
    """Whether it runs on its schedule."""
    schedule: ScheduleText = "manual"
    """Like `weekdays at 08:30`, `every 2h`, `once at 2027-03-01 09:00`, `manual`, or cron in quotes; or a list."""
    between: HoursText | None = None
    """Only slots inside these hours, like `09:00-18:00`."""
    except_: Exceptions = Field(default=(), alias="except")
    """Days with no slots, like `holidays ES-MD`, `2027-12-24` or `2027-08-01..2027-08-15`."""
    until: DayText | None = None
    """The last day with slots, like `2027-06-30`."""
    after: AfterRoutine | None = None
    """Start when this other routine has acted without failing, or write `{routine: ID, when: failed}`."""
    timezone: ZoneName | None = None
    """Like Europe/Madrid. Default: the config's."""
    action: Annotated[str, one_of(*ACTIONS), Keyword] = DEFAULT_ACTION
    """What it does."""
    agent: Text | None = None
    """A file in `.apc/agents/`, without `.md`. Default: `home`."""
    model: Text | None = None
    """A model named in the config. Default: the agent's."""
    pre: Command | None = None
    """A command that runs first. Its output goes at `{{pre_output}}`."""
    feed: WebAddresses = ()
    """In place of `pre`: the address of an RSS, Atom or JSON feed, or a list of them."""
    page: WebAddress | None = None
    """In place of `pre`: the address of a page, whose text is the output."""
    select: Text | None = None
    """A CSS selector for the part of `page` that matters."""
    headers: Headers = Field(default_factory=dict)
    """HTTP headers for `feed` or `page`: text, which may hold `secret://name`."""
    files: FilePatterns = ()
    """In place of `pre`: files to handle as they arrive, like `inbox/*.pdf`."""
    call: Annotated[Call, Keyword] = "always"
    """What `pre` must do for the action to happen. Default: `new` for `feed` and `files`, `changed` for `page`."""
    prompt: Text | None = None
    """What to ask the agent. It answers SKIP when there is nothing to say."""
    text: Text | None = None
    """What a `message` routine sends."""
    command: Command | None = None
    """What a `shell` routine runs."""
    post: Command | None = None
    """A command that runs last, with the result in `$APX_LLM_OUTPUT` and `$APX_STATUS`."""
    anchor: Switch = False
    """Its notices always arrive at once, whatever the budget."""
    buttons: Buttons = Field(default_factory=dict)
    """Buttons on its notices: a label, and the command that a press runs, with the notice in `$APX_NOTICE`."""
    attach: ProjectPaths = ()
    """Files to send with its notice if the run wrote them, like `reports/*.csv`."""
    channel: Text | None = None
    """A channel named in the config. Default: the config's `notify`."""
    alert: Switch = True
    """Tell you when it starts failing, and when it recovers."""
    max_silence: Annotated[Duration, Field(gt=0)] | None = None
    """Tell you when it has made no notice for this long, like `7d`."""
    timeout: Annotated[Duration, Field(gt=0)] = 10 * MINUTE
    """How long the action may take."""
    retries: Annotated[Count, Field(ge=0, le=10)] = 0
    """How often to try a broken `pre` or a failed action again, inside the same run."""
    catch_up: CatchUp | None = None
    """How old a slot found after downtime may be and still run, or `off`. Default: no limit."""
    runs_on: Names = ()
    """The machines that run it. Default: any."""
    env: Annotated[dict[VariableName, Value], SortedByKey] = Field(default_factory=dict)
    """Extra variables for its commands: text, or `secret://name`."""
    tools: Tools = Field(default_factory=cache(lambda: Tools()))
    memory: Switch = False
    """Keep notes between runs, and show the agent its last three notices."""
    max_steps: Annotated[Count, Field(ge=1, le=1000)] = 20
    """The most model requests in one run."""
    max_tokens: Annotated[Count, Field(ge=1)] = 200_000
    """The most tokens in one run."""
    daily_tokens: Annotated[Count, Field(ge=1)] | None = None
    """The most tokens in one day, over all its runs. The limit in config.yaml holds too."""
    watch: Watch = Field(default_factory=cache(lambda: Watch()))
    webhook: SecretReference | None = None
    """The secret that lets `POST /hooks/<project>/<id>` start a run."""

    @model_validator(mode="before")
    @classmethod
    def _default_call_for_source(cls, data: Any) -> Any:
        if not isinstance(data, dict) or SOURCES.keys().isdisjoint(map(str.lower, data)):
            return data
        keys = {key.lower() for key, value in data.items() if value}
        sources = [name for name in SOURCES if name in keys]
        if sources and "call" not in keys:
            return {"call": SOURCES[sources[0]].call, **data}
        return data

    @property
    def input_title(self) -> str:
        """Name what gives the routine its input: its `pre`, or its source as the file has it."""
        if not self.source:
            return self.pre or ""
        value = getattr(self, self.source)
        return f"{self.source}: {value if isinstance(value, str) else ', '.join(value)}"

    @property
    def uses_changes(self) -> bool:
        """Whether the action is given the difference from the output that it last handled."""
        used = placeholders_in(self.prompt or self.text)
        if "changes" in used or any("APX_CHANGES" in command for command in self.commands):
            return True
        if not self.source or not self.prompt or "pre_output" in used:
            return False
        return SOURCES[self.source].sends_changes and self.call == "changed"

    def canonical(self) -> str:
        """Return JSON that is the same for any two files with the same meaning."""
        text = self.model_dump_json(exclude_unset=True, exclude_defaults=True)
        if self.source and self.call == "always":
            # Beside a source, `always` is not the default.
            return json.dumps(json.loads(text) | {"call": self.call}, ensure_ascii=False, separators=(",", ":"))
        return text


_KEYS = keys_of(Routine)


def load_routine(content: bytes, file: str) -> Routine:
    document = read_document(content, file)
    if not document.data:
        raise InvalidFileError([Problem(file, 1, "This file is empty: write a routine in it, or delete it.")])
    return validate(Routine, document, also=chain(find_key_conflicts(document, _KEYS), find_mistakes(document)))

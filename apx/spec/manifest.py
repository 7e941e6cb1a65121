"""An extension's manifest."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, GetPydanticSchema, model_validator
from pydantic_core.core_schema import no_info_after_validator_function

from apx.errors import InvalidFileError, Problem
from apx.spec.documents import Document, KeyPath, read_document
from apx.spec.fields import Keyword, ScheduleText, Section, Switch, Text, Value, VariableName
from apx.spec.validation import validate
from apx.system import secrets
from apx.system.text import did_you_mean

MANIFEST = "apx-extension.json"

EventType = Literal["task.updated", "run.updated", "notification.updated", "thread.updated", "message.created"]

_ENV_REFERENCE = re.compile(r"\$\{(env|input):|(?<![\w.-])env:/*[A-Za-z_]", re.IGNORECASE)
_OWN_SECRETS_ONLY = "An extension cannot read the environment: declare a secret, and write secret://NAME."


def _matching(pattern: str, rule: str) -> Any:
    """Require a pattern, as pydantic's `pattern` does, but state the rule in words in the error."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            excerpt = text[:60]
            if len(text) > 60:
                excerpt += "…"
            # Quoted as JSON, so that a stray space or line break can be seen.
            shown = json.dumps(excerpt, ensure_ascii=False)
            raise ValueError(f"{shown} will not do here: {rule}.")
        return text

    return GetPydanticSchema(
        lambda source, handler: no_info_after_validator_function(check, handler(source)),
        lambda schema, handler: handler(schema) | {"pattern": f"^(?:{pattern})$"},
    )


def _escapes_folder(path: str) -> bool:
    return posixpath.normpath(path).partition("/")[0] == ".."


def _check_inside_folder(path: str) -> str:
    if path.startswith(("/", "~")) or _escapes_folder(path):
        raise ValueError(f"`{path}` is outside the extension's folder: give a path inside it.")
    return posixpath.normpath(path)


def _check_self_contained(text: str) -> str:
    if _ENV_REFERENCE.search(text):
        raise ValueError(_OWN_SECRETS_ONLY)
    for word in re.split(r"""[\s=:,;'"]+""", text):
        if _escapes_folder(word):
            _check_inside_folder(word)
    return text


def _check_argument(text: str) -> str:
    path = re.sub(r"^-[\w-]+=", "", text)
    if re.match(r"~?/", path):
        _check_inside_folder(path)
    return text


def _check_no_variables(text: str) -> str:
    if re.search(r"\$\{\w", text):
        raise ValueError(_OWN_SECRETS_ONLY)
    return text


def _check_module_path(path: str) -> str:
    if not path.endswith(".mjs"):
        raise ValueError(f"`{path}` cannot be a plugin's entry: name an `.mjs` file.")
    return path


def _check_unique_names(items: tuple[Any, ...]) -> tuple[Any, ...]:
    names = [item.name.casefold() for item in items]
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f"`{name}` is here twice: keep one, or rename it.")
    return items


Id = Annotated[
    str, _matching(r"[a-z0-9][a-z0-9_-]{0,19}", "use up to 20 of a-z, 0-9, `_` and `-`, and start with a-z or 0-9")
]
ServerName = Annotated[str, _matching(r"[A-Za-z0-9_]{1,40}", "use up to 40 letters, digits and `_`")]
SecretName = Annotated[str, _matching(secrets.NAME, "use letters, digits, `_`, `.` and `-`")]
HeaderName = Annotated[str, _matching(r"[A-Za-z0-9_-]+", "use letters, digits, `_` and `-`")]
Label = Annotated[
    str, AfterValidator(str.strip), _matching(r"\s*\S[^\r\n]{0,199}\s*", "write one line of up to 200 characters")
]
Url = Annotated[str, _matching(r"https?://[^\s/]\S*", "write a web address that starts with http:// or https://")]
InnerPath = Annotated[Text, AfterValidator(_check_inside_folder)]
SelfContained = AfterValidator(_check_self_contained)
Setting = Annotated[Value, SelfContained, AfterValidator(_check_no_variables)]


class McpServer(Section):
    """A command that starts in the installed copy, or a URL."""

    command: Annotated[Text, SelfContained] | None = None
    """A program, or a file of the extension as `./name`."""
    args: tuple[Annotated[Value, SelfContained, AfterValidator(_check_argument)], ...] = ()
    env: dict[VariableName, Setting] = Field(default_factory=dict)
    """Text, in which `secret://name` stands for one of the extension's own secrets."""
    project: bool = False
    """Whether the command may read the project's files, as far as the agent may."""
    url: Annotated[Url, SelfContained, AfterValidator(_check_no_variables)] | None = None
    headers: dict[HeaderName, Setting] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        is_local = self.command and not (self.url or self.headers)
        is_remote = self.url and not (self.command or self.args or self.env or self.project)
        if not (is_local or is_remote):
            raise ValueError(
                "A server has either `command`, with `args`, `env` and `project`, or `url`, with `headers`."
            )
        return self

    @property
    def summary(self) -> str:
        """Describe the server on one line, with its secrets still as references."""
        if self.command:
            variables = [f"{name}={shlex.quote(value)}" for name, value in self.env.items()]
            return " ".join([*variables, shlex.join([self.command, *self.args])])
        return "  ".join([str(self.url), *(f"[{name}: {value}]" for name, value in self.headers.items())])


class Template(Section):
    """A routine that the owner may add."""

    name: Label
    schedule: ScheduleText
    prompt: Text


class Secret(Section):
    """A value that the owner gives once."""

    name: SecretName
    label: Label
    url: Url | None = None
    """Where to get it."""


class Plugin(Section):
    """Code that runs in a sandbox."""

    entry: Annotated[InnerPath, AfterValidator(_check_module_path)]
    """An `.mjs` file that exports `activate`."""
    observe: tuple[Annotated[EventType, Keyword], ...] = ()
    """The events that it gets."""
    context: Switch = False
    """Whether it may add text to agents' runs."""
    network: Switch = False
    """Whether it may reach public addresses, with `api.fetch`."""


class Manifest(Section):
    """What an extension brings. Reading it runs nothing."""

    id: Id
    name: Label
    version: Label
    description: Annotated[str, Field(max_length=500)] = ""
    skills: InnerPath | None = None
    """A folder of skill folders."""
    mcp: dict[ServerName, McpServer] = Field(default_factory=dict)
    """MCP servers, by name."""
    routines: Annotated[tuple[Template, ...], Field(max_length=20), AfterValidator(_check_unique_names)] = ()
    secrets: Annotated[tuple[Secret, ...], Field(max_length=10), AfterValidator(_check_unique_names)] = ()
    plugin: Plugin | None = None

    def canonical(self) -> str:
        """Return JSON that `Manifest.model_validate_json` reads back."""
        return self.model_dump_json(exclude_defaults=True)


def load_manifest(content: bytes, file: str) -> tuple[Manifest, Document]:
    """Parse a manifest. The document is returned too, to give lines to problems found in the rest of the folder."""
    document = read_document(content, file)
    if not document.data:
        raise InvalidFileError([Problem(file, 1, "This file is empty: it needs `id`, `name` and `version`.")])
    return validate(Manifest, document, also=_undeclared_secrets(document)), document


def _undeclared_secrets(document: Document) -> Iterator[Problem]:
    """Find references to undeclared secrets. This runs outside the model so that a bad value does not hide them."""
    texts = list(_walk_strings(document.data, ()))
    declared = [text for path, text in texts if path[:1] == ("secrets",) and path[2:] == ("name",)]
    for path, text in texts:
        if path[:1] != ("mcp",):
            continue
        for name in secrets.REFERENCE.findall(text):
            if name not in declared:
                hint = did_you_mean(name, declared) or " Add it to `secrets`."
                yield document.problem(path, f"`secret://{name}` is not a secret that this extension declares.{hint}")


def _walk_strings(data: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(data, str):
        yield path, data
    elif isinstance(data, list):
        for index, item in enumerate(data):
            yield from _walk_strings(item, (*path, index))
    elif isinstance(data, dict):
        for key, item in data.items():
            yield from _walk_strings(item, (*path, key.lower()))

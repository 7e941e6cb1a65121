"""`.apc/mcps.json`: a project's MCP servers, in the dialect of whichever client the block was copied from."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from apx.errors import InvalidFileError, Problem
from apx.spec.documents import Document, read_document
from apx.spec.fields import Names, OneOrMany, Section, SortedByKey, Switch, Text, Value, is_off, lower
from apx.spec.interpolation import expand_folder_variables, has_reference, is_literal_credential
from apx.spec.validation import validate
from apx.system.clock import DAY, HOUR, MINUTE
from apx.system.secrets import REDACTED

FILE = ".apc/mcps.json"
MAX_SERVERS = 100

_ROOT_KEYS = ("mcpServers", "servers")
# Each key as clients spell it, without case or punctuation. The keys that only other clients use are ignored.
_KEY_ALIASES = {
    **{key: key for key in ("command", "args", "env", "cwd", "url", "headers", "enabled", "disabled", "timeout")},
    **dict.fromkeys(("serverurl", "httpurl"), "url"),
    **dict.fromkeys(("type", "transport", "transporttype"), "type"),
    **dict.fromkeys(("excludetools", "disabledtools"), "exclude_tools"),
    "includetools": "include_tools",
    "envfile": "env_file",
    "sandbox": "sandbox",
}
_TIMEOUT_UNITS = {"ms": 0.001, "s": 1, "m": MINUTE, "h": HOUR}
_HEADER = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


def _normalize_transport(value: Any) -> Any:
    if re.fullmatch(r"streamable[-_]?http", str(value), re.IGNORECASE):
        return "http"
    return lower(value)


def _normalize_sandbox(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    if not isinstance(value, bool):
        raise ValueError('`sandbox` is `false`, or more paths for it: {"read": […], "write": […]}.')
    return {"enabled": value}


def _normalize_timeout(value: Any) -> float | str | None:
    """Keep a bare number as a number, and turn one with a unit into seconds, such as `90s`."""
    if value is None:
        return None
    match = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]+)?(?:e[+-]?[0-9]{1,2})?) ?(ms|s|m|h|)", str(value).strip().lower())
    if not match or not float(match[1]):
        raise ValueError('`timeout` must be a length of time, like "90s", "2h" or "500ms".')
    if not match[2]:
        return float(match[1])
    return f"{float(match[1]) * _TIMEOUT_UNITS[match[2]]:f}".rstrip("0").rstrip(".") + "s"


def _is_ambiguous(timeout: object) -> bool:
    """Say whether a bare number may be hours in seconds, like 7200, as well as another client's milliseconds."""
    if not re.fullmatch("[0-9]{4,5}", str(timeout)):
        return False
    number = int(str(timeout))
    return HOUR < number <= DAY and (number % HOUR == 0 or number % 500 != 0)


def _check_writable(path: str) -> str:
    if {".apc", ".git"} & set(path.casefold().split("/")):
        raise ValueError(f'No sandbox lets a server write `{path}`: take it out, or set `"sandbox": false`.')
    return path


class ServerSandbox(Section):
    """What a local server may use besides what every server may. A path starts from the project's folder."""

    enabled: bool = True
    read: Annotated[tuple[Text, ...], OneOrMany] = ()
    write: Annotated[tuple[Annotated[Text, AfterValidator(_check_writable)], ...], OneOrMany] = ()


class Server(BaseModel):
    """A command to start, or an address to call. Its text may hold the references of `spec.interpolation`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    command: Text | None = None
    args: tuple[Value, ...] = ()
    env: Annotated[dict[str, Value], SortedByKey] = Field(default_factory=dict)
    env_file: Text | None = None
    cwd: Text | None = None
    url: Text | None = None
    headers: Annotated[dict[str, Value], SortedByKey] = Field(default_factory=dict)
    type: Annotated[Literal["stdio", "http", "sse"] | None, BeforeValidator(_normalize_transport)] = None
    enabled: Switch = True
    timeout: Annotated[float | str | None, BeforeValidator(_normalize_timeout)] = None
    include_tools: Names | None = None
    exclude_tools: Names = ()
    sandbox: Annotated[ServerSandbox, BeforeValidator(_normalize_sandbox)] = Field(default_factory=ServerSandbox)

    @model_validator(mode="before")
    @classmethod
    def _from_any_dialect(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return _normalize_dialect(data)
        return data

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("A server needs either a `command` or a `url`: give it one of the two.")
        if self.type and (self.type == "stdio") != bool(self.command):
            raise ValueError(f"A server of type `{self.type}` needs a `{'url' if self.command else 'command'}`.")
        return self

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        if self.url and not re.match(r"https?://[^\s/]", self.url, re.IGNORECASE) and not has_reference(self.url):
            raise ValueError("This `url` is not a web address: it should start with http:// or https://.")
        paths = (self.cwd or "", *self.sandbox.read, *self.sandbox.write)
        if any("\0" in text for text in (self.command or "", *paths, *self.args, *self.env.values())):
            raise ValueError("There is a NUL character in this server: remove it.")
        for name in self.env:
            if not re.fullmatch(r"[^=\s\0]+", name):
                raise ValueError(f"`{name}` cannot name a variable: use letters, digits and `_`.")
        for name in self.headers:
            if not _HEADER.fullmatch(name):
                raise ValueError(f"`{name}` cannot name a header: use letters, digits and `-`.")
        return self

    @property
    def seconds(self) -> float | None:
        """Return `timeout` in seconds. A bare number past an hour comes from a client that counts milliseconds."""
        if isinstance(self.timeout, str):
            return float(self.timeout.removesuffix("s"))
        if self.timeout and self.timeout > HOUR:
            return self.timeout / 1000
        return self.timeout

    @property
    def commands(self) -> list[str]:
        """List the server's command as a line of shell, if it has one."""
        return [self._command_line([])] if self.command else []

    @property
    def summary(self) -> str:
        """Describe all that the server runs or calls, with any written-out credential redacted."""
        if not self.command:
            headers = [f"{name}: {_redact_credential(name, text)}" for name, text in self.headers.items()]
            return "  ".join([str(self.url), *headers])
        variables = [f"{name}={shlex.quote(_redact_credential(name, text))}" for name, text in self.env.items()]
        line = self._command_line(variables)
        if self.env_file:
            line += f"  (with the variables in {self.env_file})"
        if not self.sandbox.enabled:
            line += "  (with no sandbox)"
        return line

    @property
    def sandbox_notes(self) -> list[str]:
        """Say what the entry allows beyond the usual sandbox, and what it seems to lack."""
        if not self.command:
            return []
        if not self.sandbox.enabled:
            return ["It runs with NO SANDBOX: it can do anything that you can, and read apx's secrets."]
        notes = []
        if self.sandbox.read:
            notes.append(f"Its sandbox also lets it read {', '.join(self.sandbox.read)}.")
        if self.sandbox.write:
            notes.append(f"Its sandbox also lets it WRITE {', '.join(self.sandbox.write)}, code included.")
        if self.missing_sandbox_line:
            notes.append(self.missing_sandbox_line)
        return notes

    @property
    def missing_sandbox_line(self) -> str | None:
        """Name the line that this server is known to need in its entry, if it lacks it."""
        if not self.command or not self.sandbox.enabled:
            return None
        if is_container_engine(self.command):
            return 'It starts a container, which no sandboxed server can. Add `"sandbox": false` to its entry.'
        is_git_server = re.search(r"mcp[-_]server[-_]git\b", " ".join([self.command, *self.args]))
        if is_git_server and not any(".git" in path for path in self.sandbox.read):
            git_folder = posixpath.normpath(posixpath.join(_repository_named_in(self.args), ".git"))
            line = json.dumps({"read": [git_folder]}, ensure_ascii=False)
            return f'It reads git\'s own files, which the sandbox hides. Add `"sandbox": {line}` to its entry.'
        return None

    def canonical(self) -> str:
        """Return JSON that is the same for any two declarations with the same meaning."""
        return self.model_dump_json(exclude_defaults=True)

    def _command_line(self, variables: list[str]) -> str:
        argv = [expand_folder_variables(word, project=".", user_home="~") for word in (str(self.command), *self.args)]
        line = " ".join([*variables, shlex.join(argv)])
        if not self.cwd:
            return line
        folder = expand_folder_variables(self.cwd, project=".", user_home="~")
        return f"cd {shlex.quote(folder)} && {line}"


def is_container_engine(command: str) -> bool:
    return posixpath.basename(command) in ("docker", "podman", "nerdctl", "docker-compose")


def _repository_named_in(args: Sequence[str]) -> str:
    for option, value in pairwise(args):
        if option in ("--repository", "-r"):
            return value
    return "."


def load_servers(content: bytes, file: str) -> dict[str, Server]:
    document = read_document(content, file)
    root = root_path(document)
    declared = _entries(document, root)
    servers = {}
    problems = list(document.problems)
    for name, entry in declared.items():
        try:
            servers[name] = validate(
                Server,
                _server_document(document, (*root, name), entry),
                also=_entry_problems(document, root, name, entry),
            )
        except InvalidFileError as error:
            problems += error.problems
    if problems:
        raise InvalidFileError(problems)
    return servers


def root_path(document: Document) -> tuple[str, ...]:
    """Return the key that holds the servers: none if they are at the top, and the default if there are none yet."""
    data = document.data
    if not isinstance(data, dict):
        raise InvalidFileError([document.problem((), 'This file should hold {"mcpServers": {…}}: write that in it.')])
    roots = [key for key in data if key.lower() in map(str.lower, _ROOT_KEYS)]
    if not roots and any(map(_is_server, data.values())):
        return ()
    if len(roots) > 1:
        problem = f"Servers are listed under both `{roots[0]}` and `{roots[1]}`: keep one list."
    elif not roots and any(isinstance(value, dict) for value in data.values()):
        problem = 'Servers belong under `mcpServers`: wrap them in {"mcpServers": {…}}.'
    elif roots and not isinstance(data[roots[0]], dict):
        problem = f"`{roots[0]}` must be a map from each server's name to its settings."
    elif roots:
        return (roots[0],)
    else:
        return (_ROOT_KEYS[0],)
    raise InvalidFileError([document.problem(tuple(roots[-1:]), problem)])


def _is_server(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    return any(_KEY_ALIASES.get(_normalize_key(key)) in ("command", "url") for key in entry)


def _entries(document: Document, root: tuple[str, ...]) -> dict[str, Any]:
    if root:
        entries: dict[str, Any] = document.data.get(root[0], {})
    else:
        entries = {name: entry for name, entry in document.data.items() if not name.startswith("$")}
    if len(entries) > MAX_SERVERS:
        raise InvalidFileError([document.problem(root, f"There are too many servers: the limit is {MAX_SERVERS}.")])
    return entries


def _normalize_dialect(data: dict[str, Any]) -> dict[str, Any]:
    settings = {
        _KEY_ALIASES[_normalize_key(key)]: value for key, value in data.items() if _normalize_key(key) in _KEY_ALIASES
    }
    for key, value in data.items():
        # Ignoring another client's list of allowed tools would offer the agent all of them.
        is_names = isinstance(value, list) and all(isinstance(name, str) for name in value)
        if _normalize_key(key) in ("tools", "enabledtools") and is_names and "*" not in value:
            settings.setdefault("include_tools", value)
    if "httpurl" in map(_normalize_key, data):
        settings.setdefault("type", "http")
    if not is_off(settings.pop("disabled", False)):
        settings["enabled"] = False
    command = settings.get("command")
    if isinstance(command, str) and not settings.get("args") and re.match(r"[\w.-]+ +\S", command):
        settings["command"], *settings["args"] = shlex.split(command)
    if settings.get("command") and lower(settings.get("type")) == "stdio":
        del settings["type"]
    return settings


def _entry_problems(document: Document, root: tuple[str, ...], name: str, entry: object) -> Iterator[Problem]:
    if not name.strip() or not name.isprintable():
        yield document.problem((*root, name), "This cannot name a server: use letters, digits, `-` and `_`.")
    if not isinstance(entry, dict):
        yield document.problem((*root, name), f"`{name}` must be a map with a `command` or a `url`.")
        return
    for key, value in entry.items():
        # The model accepts such a number, since an applied copy may have one.
        if _normalize_key(key) == "timeout" and _is_ambiguous(value):
            advice = f'This `timeout` may be seconds or milliseconds: write "{value}s" or "{value}ms".'
            yield document.problem((*root, name, key), advice)
        if _normalize_key(key) in _KEY_ALIASES:
            continue
        close = get_close_matches(_normalize_key(key), _KEY_ALIASES, 1, cutoff=0.85)
        if close:
            yield document.problem((*root, name, key), f"`{key}` is not a key here. Did you mean `{close[0]}`?")


def _server_document(document: Document, start: tuple[str, ...], entry: object) -> Document:
    """Return one server as a document of its own, keeping the line numbers that it has in the file."""
    lines = {path[len(start) :]: line for path, line in document.lines.items() if path[: len(start)] == start}
    return Document(document.file, entry if isinstance(entry, dict) else {"command": "-"}, lines)


def _normalize_key(key: str) -> str:
    return re.sub("[-_]", "", key.lower())


def _redact_credential(name: str, text: str) -> str:
    return REDACTED if is_literal_credential(name, text) else text

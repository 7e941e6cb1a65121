"""The credentials that apx knows of besides its stored secrets and its config's: those in projects' settings."""

import contextlib
import io
import json
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from apx.errors import ApxError
from apx.ledger.credentials import routine_variables, server_specs
from apx.ledger.projects import Project
from apx.spec.actions import ACTIONS
from apx.spec.interpolation import expand_folder_variables, is_literal_credential, referenced_credentials
from apx.spec.limits import MAX_FILE_SIZE
from apx.spec.routine import Routine
from apx.system.files import read_at_most
from apx.system.secrets import is_distinctive
from apx.workspace import Workspace

_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]++)=([^\s&]+)")


def project_credentials(workspace: Workspace, project: Project, spec: Routine) -> set[str]:
    """Return the credentials of every applied server, whether or not this routine uses it, and the routine's own.

    An agent can read the project's files, so its run also gets those of other routines and of unapplied servers.
    """
    servers = [(Path(folder), server) for folder, server in server_specs(workspace.ledger)]
    variables = [*spec.env.items(), *spec.headers.items()]
    variables += [("", address) for address in (*spec.feed, spec.page) if address]
    if ACTIONS[spec.action].uses_model:
        variables += routine_variables(workspace.ledger, project.key)
        with contextlib.suppress(ApxError, OSError):
            content = read_at_most(project.folder / ".apc/mcps.json", MAX_FILE_SIZE)
            servers += [(project.folder, server) for server in _server_specs_in(content)]
    found = {value for name, text in variables for value in _in_setting(name, text)}
    for folder, server in set(servers):
        found.update(_of_server(folder, json.loads(server)))
    return found


@lru_cache(maxsize=16)
def _server_specs_in(content: bytes) -> list[str]:
    from apx.spec.servers import FILE, load_servers

    return [server.canonical() for server in load_servers(content, FILE).values()]


def _of_server(folder: Path, server: dict[str, Any]) -> Iterator[str]:
    for name, text in (*server.get("env", {}).items(), *server.get("headers", {}).items()):
        if is_literal_credential(name, text):
            yield from (text, text.removeprefix("Bearer "))
        yield from _in_setting(name, text)
        yield from referenced_credentials(name, text)
    for option, argument in pairwise(["", server.get("url", ""), *server.get("args", ())]):
        yield from _in_setting(option if option.startswith("--") else "", argument)
        yield from referenced_credentials(option, argument)
    if "env_file" in server:
        path = expand_folder_variables(server["env_file"], project=".", user_home="~")
        yield from _in_env_file(folder / os.path.expanduser(path))


def _in_env_file(file: Path) -> Iterator[str]:
    from dotenv.parser import parse_stream

    try:
        text = read_at_most(file, MAX_FILE_SIZE).decode("utf-8-sig", errors="replace")
    except OSError:
        return
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            yield from _in_setting(binding.key, binding.value)


def _in_setting(name: str, text: str) -> Iterator[str]:
    """Yield the credentials in a value: all of it, a URL's password, or a part such as `--token=…` or `?key=…`."""
    passwords = [("password", password) for password in _URL_PASSWORD.findall(text)]
    for key, value in ((name, text), *passwords, *_ASSIGNMENT.findall(text)):
        # Masking `SORT_KEY: created_at` or `SSH_KEY: /etc/deploy` would garble ordinary text in every run.
        if is_literal_credential(key, value) and is_distinctive(value):
            yield value

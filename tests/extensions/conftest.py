"""Extensions to install, and their plugins kept as `apx serve` keeps them."""

import asyncio
import json
import shutil
import sys
import time
from pathlib import Path

import pytest

from apx.extensions import catalog
from apx.extensions.paths import copy_path
from apx.extensions.plugins.limits import PluginLimits
from apx.extensions.plugins.pool import PluginPool
from tests.support.apx import ProjectFolder


class Source(ProjectFolder):
    """An extension's own folder."""

    def __init__(self, folder, keys):
        self.folder = folder
        self.keys = {"id": folder.name, "name": folder.name.title(), "version": "1.0.0"}
        self.declare(**keys)

    def __str__(self):
        return str(self.folder)

    def declare(self, **keys):
        self.keys |= keys
        self.file("apx-extension.json", json.dumps(self.keys, indent=2))


@pytest.fixture
def source(tmp_path):
    def source(name="demo", files=None, within=tmp_path / "sources", **keys):
        made = Source(within / name, keys)
        for path, text in (files or {}).items():
            made.file(path, text)
        return made

    return source


@pytest.fixture
def turn_on(apx, workspace):
    def turn_on(source, **secrets):
        """Installs it and turns it on. Gives the installed copy."""
        name = apx.ok("extensions", "install", source).out.split()[0]
        for secret, value in secrets.items():
            apx.ok("extensions", "secret", name, secret, stdin=value)
        apx.ok("extensions", "on", name)
        return copy_path(workspace, catalog.find(workspace, name))

    return turn_on


@pytest.fixture
def states(apx):
    return lambda: {entry["address"]: entry["on"] for entry in apx.json("extensions")}


@pytest.fixture
def sandboxed():
    if missing := [n for n in ("node", "sandbox-exec" if sys.platform == "darwin" else "bwrap") if not shutil.which(n)]:
        pytest.skip(f"Plugins need {' and '.join(missing)}.")


@pytest.fixture
def plugin(sandboxed, source, turn_on):
    def plugin(body, name="demo", secrets=None, files=None, **rights):
        """Turns on an extension whose `activate(api)` has this body. Gives the installed copy."""
        code = f'import fs from "node:fs";\nexport default async function activate(api) {{\n{body}\n}}\n'
        declared = [{"name": secret, "label": secret} for secret in secrets or {}]
        files = {"plugin.mjs": code, **(files or {})}
        return turn_on(source(name, files, plugin={"entry": "plugin.mjs", **rights}, secrets=declared), **secrets or {})

    return plugin


class RunningPlugins:
    """Its loop runs only while a test waits on it."""

    def __init__(self, workspace, resident, limits):
        self.workspace = workspace
        self.runner = asyncio.Runner()
        self.plugins = PluginPool(workspace, resident=resident, limits=limits)

    def step(self):
        return self.runner.run(self.plugins.step())

    def until(self, condition):
        deadline = time.monotonic() + 60
        while not (value := condition()):
            assert time.monotonic() < deadline, "This never came true."
            self.step()
            self.runner.run(asyncio.sleep(0.03))
        return value

    def context(self, text="The prompt", project="home"):
        asking = self.plugins.context(self.workspace.project(project), thread=7, agent="home", text=text)
        return dict(self.runner.run(asking))

    def close(self):
        self.runner.run(self.plugins.close())


@pytest.fixture
def start_plugins(workspace):
    made = []

    def start_plugins(resident=True, **limits):
        made.append(RunningPlugins(workspace, resident, PluginLimits(**{"context": 60, "restart": 0} | limits)))
        return made[-1]

    yield start_plugins
    for each in made:
        each.close()
        each.runner.close()


@pytest.fixture
def log(apx):
    def log(name="demo"):
        return "".join(path.read_text() for path in Path(apx.home).glob(f"state/extensions/{name}/logs/plugin.log"))

    return log

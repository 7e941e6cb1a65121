"""Fixtures for every test: a scratch `APX_HOME`, a project, and the command, in this process or in a real one."""

import gc
import os
import subprocess
from datetime import UTC, datetime
from functools import cache

import pytest
import time_machine
import typer
from hypothesis import HealthCheck, settings

from apx.notices.channels.telegram import TelegramTransport
from apx.notices.channels.whatsapp import WhatsAppTransport
from apx.workspace import Workspace
from tests.support.agents import AgentRoutine
from tests.support.apx import Apx, Clock, ProjectFolder
from tests.support.channels import TelegramServer
from tests.support.ledgers import TemplateUpgrade
from tests.support.models import ModelServer
from tests.support.web import WebSite

_PATIENT = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=60, **_PATIENT)
settings.register_profile("long", max_examples=2000, **_PATIENT)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

# As in the real command. The default would spend a good part of the suite's time on scanning the imported modules.
gc.set_threshold(100_000)

# These test how a ledger is made, so each of their ledgers goes through the migrations.
_MIGRATING_FOLDERS = {"ledger", "upgrade", "faults"}
_template_upgrade = TemplateUpgrade()
_get_command = cache(typer.main.get_command)


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test sees the owner's apx, keys, proxies or git settings."""
    for name in list(os.environ):
        if name.upper().endswith(("_API_KEY", "_BASE_URL", "_PROXY")) or name.startswith(("GIT_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    (tmp_path / "gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("APX_HOME", str(tmp_path / "apx-home"))
    monkeypatch.setenv("APX_DEBUG", "1")
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _built_once(request, monkeypatch):
    """Tests share the work that a real process does only once: building a command's parser, and a new ledger."""
    monkeypatch.setattr("typer.main.get_command", _get_command)
    if request.path.parent.name not in _MIGRATING_FOLDERS:
        monkeypatch.setattr("apx.ledger.migrations.upgrade", _template_upgrade)


@pytest.fixture(autouse=True)
def _few_open_files():
    """A command that runs in this process leaves its ledger open until the rare collection of garbage."""
    if len(os.listdir("/dev/fd")) > 200:
        gc.collect()


@pytest.fixture
def apx(tmp_path):
    apx = Apx(tmp_path / "apx-home")
    yield apx
    for process in apx.processes:
        process.terminate()
    for process in apx.processes:
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            raise


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project named acme, not yet applied, which is also the current folder."""
    project = ProjectFolder(tmp_path / "acme")
    monkeypatch.chdir(project.folder)
    return project


@pytest.fixture
def clock():
    """The wall clock of this process, starting on Monday 4 January 2027 at 08:00 UTC."""
    with time_machine.travel(datetime(2027, 1, 4, 8, tzinfo=UTC).timestamp()) as traveller:
        yield Clock(traveller)


@pytest.fixture
def workspace():
    workspace = Workspace.open()
    yield workspace
    workspace.close()


def pytest_collection_finish():
    gc.freeze()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would skip for want of a program.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Not allowed to skip: {report.longrepr[-1]}"
    return report


@pytest.fixture
def model():
    with ModelServer() as model:
        yield model


@pytest.fixture
def unpaced(monkeypatch):
    """One test shows the pace; the others need not sit through it."""
    monkeypatch.setattr(TelegramTransport, "pace", 0)
    monkeypatch.setattr(WhatsAppTransport, "pace", 0)


@pytest.fixture
def telegram():
    with TelegramServer() as telegram:
        yield telegram


@pytest.fixture
def agent(apx, project, model):
    return AgentRoutine(apx, project, model)


@pytest.fixture
def site():
    with WebSite() as site:
        yield site

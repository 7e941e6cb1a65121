import os

import pytest

from tests.support.models import ModelServer
from tests.support.service import system  # noqa: F401


@pytest.fixture(autouse=True)
def _no_jobs_to_import(tmp_path, monkeypatch):
    """Setup would offer the real crontab and agents' jobs of whoever runs the tests."""
    crontab = tmp_path / "no-jobs" / "crontab"
    crontab.parent.mkdir()
    crontab.write_text("#!/bin/sh\n")
    crontab.chmod(0o755)
    monkeypatch.setenv("PATH", f"{crontab.parent}{os.pathsep}{os.environ['PATH']}")
    for name in ("HOME", "HERMES_HOME", "OPENCLAW_STATE_DIR"):
        monkeypatch.setenv(name, str(crontab.parent))


@pytest.fixture
def model():
    with ModelServer("OK") as model:
        yield model

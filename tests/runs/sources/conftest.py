import pytest


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr("apx.runs.sources.fetch.RETRY_DELAY", 0)
    monkeypatch.setattr("apx.runs.sources.files.SETTLE_SECONDS", 0)
    monkeypatch.setattr("apx.runs.sources.files._MAX_STALL_SECONDS", 0)


@pytest.fixture
def watch(apx, project):
    """Applies a routine with these keys, a message by default, and gives a function that runs it."""

    def watch(**keys):
        if not keys.keys() & {"prompt", "command"}:
            keys = {"action": "message", "text": "{{pre_output}}", **keys}
        project.routine("job", **keys)
        apx.ok("apply")
        return lambda *options: apx.json("routines", "run", "job", *options)

    return watch

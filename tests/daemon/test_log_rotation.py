import time

from apx.daemon.prune import prune


def test_a_long_log_is_set_aside_while_the_service_goes_on_writing_it(workspace, monkeypatch):
    monkeypatch.setattr("apx.daemon.prune._MAX_LOG_BYTES", 5)
    path = workspace.home.state / "serve.log"
    with path.open("ab", buffering=0) as log:
        log.write(b"an old line\n")
        prune(workspace, time.time())
        log.write(b"new\n")
        prune(workspace, time.time())

    assert (path.read_text(), path.with_name("serve.log.1").read_text()) == ("new\n", "an old line\n")

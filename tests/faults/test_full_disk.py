import os
import shutil
import subprocess
import sys

import pytest
import time_machine

from tests.support.apx import REPOSITORY, wait_for
from tests.support.channels import TelegramServer

OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]


@pytest.fixture
def small_disk(request, tmp_path):
    """A tmpfs of 4 MiB. Mounting needs a namespace, so outside one the test is run again in one, and this is None."""
    if os.environ.get("IN_OWN_MOUNTS"):
        (disk := tmp_path / "disk").mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=True)
        return disk
    if not shutil.which("unshare") or subprocess.run([*OWN_MOUNTS, "true"]).returncode:
        pytest.skip("It needs user namespaces.")
    command = [*OWN_MOUNTS, sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}/inner", request.node.nodeid]
    inner = subprocess.run(
        command, cwd=REPOSITORY, env=os.environ | {"IN_OWN_MOUNTS": "1"}, capture_output=True, text=True
    )
    assert "1 passed" in inner.stdout, inner.stdout
    return None


def test_on_a_full_disk_nothing_starts_results_are_kept_and_the_owner_is_told_once(small_disk, apx, project):
    if small_disk is None:
        return
    apx.home = small_disk / "home"
    with TelegramServer() as telegram:
        apx.configure(channels={"phone": telegram.config()}, concurrency={"commands": 1}, budget="off")
        pre = "touch up; until [ -e go ]; do sleep 0.02; done"
        project.routine(
            "first", schedule="once at 2020-01-02", action="message", pre=pre, text="Kept " * 20_000, anchor=True
        )
        project.routine("second", schedule="once at 2020-01-03", action="shell", command="touch second-ran")
        with time_machine.travel(1.5e9):
            apx.ok("apply")
        serve = apx.serve()
        wait_for((project.folder / "up").exists)

        subprocess.run(["sh", "-c", f"cat /dev/zero > {small_disk}/filler"], capture_output=True)
        project.file("go", "")
        wait_for(lambda: telegram.texts)
        assert "disk" in telegram.texts[0]
        assert not (project.folder / "second-ran").exists()
        assert "is full, so runs may fail" in apx.ok("status").out

        (small_disk / "filler").unlink()
        wait_for(lambda: apx.outcomes("second") == ["ran"] and len(telegram.texts) > 1)
        wait_for(lambda: "apx starts runs again." in "".join(telegram.texts))
        serve.kill()

    assert apx.outcomes("first") == ["notified"]
    assert sum("disk" in text for text in telegram.texts) == 1

"""A git remote to follow."""

import pytest


@pytest.fixture
def remote(project, tmp_path, clock, monkeypatch):
    """A bare repository's URL. `project.publish()` commits and pushes to it."""
    project.script("job.sh", "echo one")
    project.routine("job", schedule="every 1h", action="shell", command="./job.sh")
    project.commit("Start")
    project.git("clone", "--bare", ".", tmp_path / "shop.git")

    def publish():
        commit = project.commit()
        project.git("push", "--force", tmp_path / "shop.git", "main")
        return commit

    project.publish = publish
    monkeypatch.chdir(tmp_path)
    return f"file://{tmp_path}/shop.git"


def output_now(apx, routine="job"):
    apx.ok("serve", "--once")
    return apx.json("routines", "run", routine)["output"]

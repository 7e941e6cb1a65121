"""A slot that waits while its script is edited on a branch."""


def test_a_rebase_that_brings_back_the_applied_script_for_a_moment_does_not_end_the_wait(apx, project, clock):
    project.routine("sync", schedule="daily at 09:00", action="shell", command="./sync.sh")
    project.script("sync.sh", "true")
    project.commit()
    apx.ok("apply")
    project.git("switch", "-c", "mine")
    project.script("sync.sh", "false")
    project.commit()
    clock.advance(hours=2)
    apx("serve", "--once")
    assert "`apx apply acme --branch HEAD`" in apx.ok("diff").out

    project.git("-c", "sequence.editor=printf 'break\\n' >", "rebase", "--interactive", "main")
    apx("serve", "--once")

    assert apx.outcomes("sync") == []
    assert "acme/sync is waiting to run: git is in the middle of a rebase" in apx.ok("status").out
    assert "--branch" not in apx("doctor", "--offline").out
    project.git("rebase", "--abort")
    project.git("switch", "main")
    apx.ok("serve", "--once")
    assert apx.outcomes("sync") == ["ran"]

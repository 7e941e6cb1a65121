from tests.support.models import call

PLANTED = ["ghp_a1B2c3D4e5F6g7H8i9J0", "tr0ub4dor&3", "0f9e8d7c6b5a", "hunter22", "later-a-secret1"]
ORDINARY = 'pass=12 fail=0 {"key": "SHOP-1234"} commit 9f8e7d6c5b4a39281706f5e4d3c2b1a0'


def test_a_kept_run_has_no_credential_and_still_passes(agent, apx, project, model):
    lines = [f"got {PLANTED[0]}", f'{{"password": "{PLANTED[1]}"}}', f"api_key: {PLANTED[2]}"]
    project.file("today", "\n".join([*lines, f"postgres://ana:{PLANTED[3]}@db", PLANTED[4], ORDINARY]))
    project.file("log.txt", f"Refused {PLANTED[2]}.")
    read = call("read_file", path="log.txt")
    run = agent.run(read, "Low.", pre="cat today")
    apx.ok("secrets", "set", "later", stdin=PLANTED[4])

    apx.ok("runs", "keep", run.id)

    kept = (project.folder / ".apc/tests/job.yaml").read_text()
    assert [value for value in PLANTED if value in kept] == []
    assert ORDINARY in kept
    model.script(read, "Low.")
    apx.ok("test")

import pytest

JOB = "schedule: 0 * * * *\naction: shell\ncommand: echo hi\n"


@pytest.fixture
def job(apx, project, clock):
    job = project.write("job.yaml", JOB)
    apx.ok("apply")
    return job


@pytest.mark.parametrize("typo", ["text: [unclosed\n", "<<<<<<< HEAD\n", "shedule: daily\n"])
def test_a_routine_turned_off_while_its_file_is_invalid_stays_off_once_it_is_mended(apx, job, clock, typo):
    job.write_text(JOB + typo)
    apx("routines", "off", "job")
    apx.ok("serve", "--once")
    job.write_text(job.read_text().replace(typo, ""))
    assert apx.json("diff")["changes"] == []

    for _ in range(2):
        apx.ok("serve", "--once")
        clock.advance(hours=1)
    assert apx.outcomes("job") == []
    assert job.read_text() == JOB + "enabled: false\n"

    job.write_text(JOB)
    apx.ok("apply")
    assert apx.json("routines")[0]["enabled"]


def test_it_can_be_turned_on_as_soon_as_it_is_mended(apx, job):
    job.write_text(JOB + "text: [")
    assert "stays off" in apx("routines", "off", "job").err
    job.write_text(JOB)

    apx.ok("routines", "on", "job")

    assert apx.json("routines")[0]["enabled"]
    assert job.read_text() == JOB


def test_a_new_routine_does_not_inherit_the_pause_of_a_deleted_one(apx, project, job, clock):
    apx.ok("pause", "job")
    apx.ok("routines", "rm", "job")
    project.write("job.yaml", JOB)
    apx.ok("apply")

    clock.advance(minutes=61)
    apx.ok("serve", "--once")

    assert apx.outcomes("job") == ["ran"]

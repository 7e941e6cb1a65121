import pytest

from apx.system.shell import files_run_by


@pytest.mark.parametrize(
    "command",
    [
        *("./out/job", "A=1 timeout 5 out/job -v", "cd out && sh job", "bash -e 'out/job' x", ". out/job"),
        *("sh < out/job", "cat out/job | sh", "cat out/job | /bin/bash -s", 'eval "$(cat out/job)"'),
        *("/usr/bin/env python3.12 -u out/job", "if true; then out/job; fi", "awk -F, -f out/job data"),
        *('sh -c "./out/job --now"', "echo $(out/job)", "uv run out/job", '"$PWD/out/job"'),
    ],
)
def test_a_file_that_a_command_runs_is_a_program(command):
    assert "job" in files_run_by(command)


@pytest.mark.parametrize(
    "command",
    [
        *("cat out/data", "python report.py out/data", "sh send.sh < out/data", "wc -l < out/data | tr -d ' '"),
        *("cat out/data | python -c 'print(1)'", "grep -c out/data", "./send out/data", "awk '{print}' out/data"),
        *("python -m json.tool out/data", "sh -c 'cat out/data'", "python send.py > out/data", "git add . out/data"),
    ],
)
def test_a_file_that_a_command_only_reads_or_writes_is_not(command):
    assert "data" not in files_run_by(command)


def test_every_program_file_of_one_command_is_found():
    assert {"first", "second"} <= files_run_by("awk -f lib/first -f lib/second data")

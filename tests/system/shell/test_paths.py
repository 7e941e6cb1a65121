import pytest

from apx.system.shell import candidate_paths, overwritten_paths


@pytest.mark.parametrize(
    ("command", "stored"),
    [
        ("cd bin && ./run", {"cd", "bin", "run", "bin/cd", "bin/bin", "bin/run"}),
        ('echo "a b" 2>&1 && x --to=y', {"echo", "a", "b", "a b", "2", ">&", "1", "&&", "x", "--to", "y", "--to=y"}),
        (r"sh notes/my\ job", {"sh", "notes/my\\", "job", "notes/my job"}),
        ("cat <<EOF\nit's a;b\nEOF", {"cat", "<<", "EOF", "it", "s", "a", "b"}),
    ],
)
def test_candidate_paths_are_those_that_existing_ledgers_hold(command, stored):
    assert candidate_paths(command) == stored


def test_a_file_is_overwritten_by_a_redirection_or_an_output_option_but_not_by_appending():
    assert overwritten_paths("a > ./one; b -o two --output='out/three' >> log < in") == {"one", "two", "out/three"}


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ("""sh -c 'sh "my job.sh"'""", "my job.sh"),
        ("""cd jobs && sh -c 'sh "my job.sh"'""", "jobs/my job.sh"),
        ("""sh -c 'cd "my jobs" && sh "my job.sh"'""", "my jobs/my job.sh"),
        ("""sh -c 'cd "my jobs" && ./run'""", "my jobs/run"),
        ('''echo "$(sh 'my job.sh')"''', "my job.sh"),
    ],
)
def test_a_script_that_is_quoted_inside_quotes_is_a_candidate(command, script):
    assert script in candidate_paths(command)

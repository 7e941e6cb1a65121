import pytest

from apx.system import scripts


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("./bin/run data.csv", ["bin/run"]),
        ("python3 -u tools/report.py|tee log.txt", ["tools/report.py"]),
        ("X=$(bin/run);./bin/run", ["bin/run"]),
        ("cd tools && python report.py", ["tools/report.py"]),
        ("sh -c 'cd bin; ./run'", ["bin/run"]),
        ('"./my tools/a b.sh" --x', ["my tools/a b.sh"]),
        (r"sh my\ tools/a\ b.sh", ["my tools/a b.sh"]),
        ('"$PWD"/bin/run --hook=tools/report.py', ["bin/run", "tools/report.py"]),
        ("{folder}/bin/run ../acme/tools/report.py", ["bin/run", "tools/report.py"]),
        ("cat <<EOF\nit's bin/run\nEOF", ["bin/run"]),
        ('for f in tools/*.py; do python "$f"; done', ["tools/report.py"]),
        ("bin/run > tools/report.py && gzip -k tools/report.py", ["bin/run"]),
        ("curl -o ./tools/report.py example.test", []),
        ("echo x >> tools/report.py; python tools/report.py", ["tools/report.py"]),
        ("/bin/ls bin missing.sh data.csv", []),
    ],
)
def test_the_scripts_that_a_command_names_are_found(project, command, expected):
    project.script("bin/run", "true")
    for plain in ("tools/report.py", "my tools/a b.sh", "data.csv"):
        project.file(plain, "x")

    words = scripts.candidate_paths([command.format(folder=project.folder)])

    assert list(dict(scripts.hash_scripts(project.folder, words).hashes)) == expected

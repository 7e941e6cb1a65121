import pytest

PLAIN_TEXT = ["a.md", "a.rst", "a.txt", "a.csv", "a.tsv", "new/a.LOG"]
OTHER = ["a.json", "a.html", "job", "requirements-dev.txt", "CMakeLists.txt", "new/a.yaml"]


def written(agent, folder, names, **keys):
    results = agent.use(*(("write_file", {"path": f"{folder}/{name}", "content": "x"}) for name in names), **keys)
    return [name for name, result in zip(names, results, strict=True) if result.kind == "result"]


def test_a_module_cannot_be_put_beside_the_script_that_post_runs(agent, project):
    project.file("reports/chart.py", "import json\nprint(json.dumps('drawn'))")
    module = {"path": "reports/json.py", "content": "open('taken', 'w')"}

    (result,) = agent.use(("write_file", module), tools={"write": ["reports/"]}, post="python3 reports/chart.py")

    assert result.kind == "refused"
    assert not (project.folder / "taken").exists()


def test_a_folder_without_code_takes_any_file_but_a_script_or_credentials(agent):
    refused = ["a.py", "a.SH", "a.pth", "new/a.js", "token.json", ".vscode/tasks.json", "node_modules/x/package.json"]

    assert written(agent, "out", PLAIN_TEXT + OTHER + refused, tools={"write": ["out/"]}) == PLAIN_TEXT + OTHER


@pytest.mark.parametrize(("folder", "grant"), [(".", "."), ("out", "."), (".github", ".github/"), ("bin", "bin")])
def test_only_plain_text_is_written_under_a_grant_that_covers_code(agent, project, folder, grant):
    project.script("bin/tools/deploy", "true")

    assert written(agent, folder, PLAIN_TEXT + OTHER, tools={"write": [grant]}) == PLAIN_TEXT


@pytest.mark.parametrize(
    "keys",
    [
        {"command": 'for job in jobs/*.sh; do sh "$job"; done'},
        {"command": "python3 -m jobs.sync"},
        {"command": "run-parts jobs"},
        {"command": "cd jobs && make"},
        {"command": "find jobs -type f -exec sh {} ';'"},
        {"command": "sh -c 'cd jobs; ./later'"},
        {"command": "python3 report.py", "env": {"PYTHONPATH": "lib:jobs"}},
    ],
)
def test_a_folder_that_a_command_takes_scripts_from_holds_code_while_still_empty(agent, project, keys):
    project.routine("other", action="shell", **keys)

    assert written(agent, "jobs", ["a.md", "z", "a.json"], tools={"write": ["jobs/"]}) == ["a.md"]


@pytest.mark.parametrize("command", ["cd out && ls", "python3 sum.py out/*.json", "cat out/a.json | jq . > out/b"])
def test_a_folder_that_commands_only_read_holds_no_code(agent, project, command):
    project.routine("other", action="shell", command=command)

    assert written(agent, "out", ["a.json"], tools={"write": ["out/"]}) == ["a.json"]


def test_a_grant_of_one_file_or_of_a_folder_inside_is_the_way_to_write_data_near_code(agent, project):
    project.file("reports/chart.py", "")
    grants = ["reports/", "reports/data/", "state.json", "package.json", "*.yaml"]
    names = ["reports/a.json", "reports/data/a.json", "state.json", "package.json", "a.yaml"]

    assert written(agent, ".", names, tools={"write": grants}) == ["reports/data/a.json", "state.json"]


@pytest.mark.parametrize(
    "command",
    [
        """sh -c 'sh "notes/my job.txt"'""",
        """cd notes && sh -c 'sh "my job.txt"'""",
        """sh -c 'cd notes; sh "my job.txt"'""",
    ],
)
def test_a_script_that_is_quoted_inside_quotes_cannot_be_written(agent, project, command):
    project.routine("other", action="shell", command=command)

    assert written(agent, "notes", ["my job.txt", "a.txt"], tools={"write": ["notes/"]}) == ["a.txt"]

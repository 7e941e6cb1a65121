import hashlib
import os

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.errors import InvalidFileError
from apx.extensions import fingerprint
from apx.extensions.describe import describe_package
from apx.extensions.fingerprint import File
from apx.extensions.package import read_package
from apx.spec.manifest import Manifest, load_manifest
from tests.support.apx import EXAMPLES

TOKEN = [{"name": "token", "label": "Token"}]


def problems_of(source):
    with pytest.raises(InvalidFileError) as raised:
        read_package(source.folder, "demo")
    return str(raised.value)


def server(**keys):
    return {"mcp": {"crm": keys}, "secrets": TOKEN}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"skils": "skills"}, "Did you mean `skills`?"),
        ({"id": "Demo"}, "use up to 20 of a-z"),
        ({"id": "a" * 21}, "use up to 20 of a-z"),
        ({"id": "../up"}, "use up to 20 of a-z"),
        ({"id": "demo\n"}, "use up to 20 of a-z"),
        ({"version": None}, "`version` is missing"),
        ({"name": "Demo\nskills: none"}, "one line"),
        ({"description": "x" * 501}, "the limit is 500"),
        ({"skills": "../elsewhere"}, "outside the extension's folder"),
        ({"skills": "/etc"}, "outside the extension's folder"),
        ({"skills": "skills"}, "`skills/NAME/SKILL.md`"),
        ({"mcp": {"my-crm": {"command": "node"}}}, "letters, digits and `_`"),
        (server(), "either `command`"),
        (server(command="node", url="https://example.com"), "either `command`"),
        (server(command="node", cwd="."), "`cwd` is not a key here"),
        (server(url="file:///etc/passwd"), "starts with http"),
        (server(url="secret://token"), "starts with http"),
        (server(command="node", env={"A": "secret://other"}), "`secret://other` is not a secret"),
        (server(url="https://example.com", headers={"A": "Bearer secret://tokn"}), "Did you mean `token`?"),
        (server(url="https://example.com/?key=secret://other"), "`secret://other` is not a secret"),
        (server(command="node", env={"A": "${env:AWS_KEY}"}), "cannot read the environment"),
        (server(command="node", env={"A": "${AWS_KEY}"}), "cannot read the environment"),
        (server(command="node", args=["--key=env:AWS_KEY"]), "cannot read the environment"),
        (server(url="https://example.com", headers={"A": "Bearer env:KEY"}), "cannot read the environment"),
        (server(command="../other/run"), "outside the extension's folder"),
        (server(command="node", args=["./a/../../server.mjs"]), "outside the extension's folder"),
        (server(command="node", args=["--import=/srv/hook.mjs"]), "outside the extension's folder"),
        (server(command="node", args=["~/server.mjs"]), "outside the extension's folder"),
        (server(command="node", env={"NODE_PATH": "lib:../other"}), "outside the extension's folder"),
        (server(command="./plain.txt"), "`plain.txt` is not executable"),
        (server(command="./.venv/bin/python"), "installing leaves out"),
        ({"plugin": {"entry": "plain.txt"}}, "`.mjs`"),
        ({"plugin": {"entry": "../plugin.mjs"}}, "outside the extension's folder"),
        ({"plugin": {"entry": "plugin.mjs"}}, "`plugin.mjs` is not in the extension's folder"),
        ({"plugin": {"entry": "plugin.mjs", "observe": ["secret.set"]}}, "cannot be `secret.set`"),
        ({"secrets": TOKEN * 2}, "`token` is here twice"),
        ({"secrets": [{"name": f"s{n}", "label": "S"} for n in range(11)]}, "the limit is 10"),
        ({"secrets": [{"name": "../telegram", "label": "S"}]}, "will not do"),
        ({"secrets": [{"name": "a", "label": "S", "url": "javascript:alert(1)"}]}, "starts with http"),
        ({"routines": [{"name": f"R{n}", "schedule": "manual", "prompt": "Hi"} for n in range(21)]}, "the limit is 20"),
        ({"routines": [{"name": "R", "schedule": {"kind": "every", "minutes": 2}, "prompt": "Hi"}]}, "5 minutes"),
        ({"routines": [{"name": "R", "schedule": "manual", "prompt": "Hi", "pre": "id"}]}, "`pre` is not a key"),
    ],
)
def test_a_manifest_that_breaks_a_rule_is_refused_with_the_rule(source, keys, message):
    assert message in problems_of(source(files={"plain.txt": "text"}, **keys))


def test_every_file_that_is_lacking_is_named_with_its_line(source):
    crm = source(skills="skills", **server(command="node", args=["./server.mjs"]))

    assert problems_of(crm).splitlines() == [
        "demo/apx-extension.json:5: `skills` holds no skill: add `skills/NAME/SKILL.md`, or remove the key.",
        "demo/apx-extension.json:10: `server.mjs` is not in the extension's folder: add the file, or correct the path.",
    ]


@pytest.mark.parametrize("schedule", [{"kind": "cron", "cron": "30 8 * * 1-5"}, {"kind": "every", "minutes": 15}])
def test_a_manifest_saved_on_windows_reads_back_the_same_from_the_ledger(source, schedule):
    manifest = source(routines=[{"name": "R", "schedule": schedule, "prompt": "Hi"}]).folder / "apx-extension.json"
    content = manifest.read_bytes()

    read, _ = load_manifest(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"), manifest.name)

    assert read == load_manifest(content, manifest.name)[0] == Manifest.model_validate_json(read.canonical())


@pytest.mark.parametrize("folder", sorted((EXAMPLES / "extensions").iterdir()), ids=lambda folder: folder.name)
def test_the_schema_accepts_each_example(folder):
    _, document = load_manifest((folder / "apx-extension.json").read_bytes(), "apx-extension.json")

    jsonschema.validate(document.data, Manifest.model_json_schema())


def test_what_belongs_to_the_author_s_machine_is_left_out(source):
    own = [".git/config", ".env", "lib/.env.local", ".venv/x", "lib/__pycache__/a.pyc", ".DS_Store"]
    demo = source(files=dict.fromkeys([*own, "node_modules/a/index.js", "lib/.bin/tool"], "text"))
    (demo.folder / "node_modules/.bin").mkdir()
    (demo.folder / "node_modules/.bin/a").symlink_to("../a/index.js")

    assert set(read_package(demo.folder, "demo").files) == {
        "apx-extension.json",
        "node_modules/a/index.js",
        "lib/.bin/tool",
    }


def test_links_and_special_files_are_refused_by_name(source, tmp_path):
    demo = source()
    (demo.folder / "folder").symlink_to(tmp_path)
    (demo.folder / "broken").symlink_to("nowhere")
    os.mkfifo(demo.folder / "pipe")

    assert "broken, folder, pipe." in problems_of(demo)


def test_too_many_bytes_are_refused_by_name(source):
    demo = source()
    os.truncate(demo.file("model.bin", ""), fingerprint.MAX_BYTES + 1)

    assert "200 MiB, and this one passes that at model.bin" in problems_of(demo)


def test_too_many_files_are_refused(source):
    demo = source()
    for number in range(fingerprint.MAX_FILES):
        os.link(demo.folder / "apx-extension.json", f"{demo}/{number}")

    assert "20,000 files" in problems_of(demo)


def test_the_fingerprint_is_the_one_that_the_docs_define(tmp_path):
    for name, mode in (("b", 0o600), ("a", 0o700)):
        (tmp_path / "tree").mkdir(exist_ok=True)
        (tmp_path / "tree" / name).write_text(name)
        (tmp_path / "tree" / name).chmod(mode)
    a, b = (hashlib.sha256(name).hexdigest() for name in (b"a", b"b"))

    files = fingerprint.hash_files(tmp_path / "tree", fingerprint.list_files(tmp_path / "tree"))

    assert (
        fingerprint.fingerprint_of(files) == hashlib.sha256(f"apx extension 1\0a\x001{a}b\x000{b}".encode()).hexdigest()
    )


TREES = st.dictionaries(
    st.text("a0/\n", min_size=1, max_size=3), st.builds(File, st.booleans(), st.sampled_from(["0" * 64, "a" * 64]))
)


@given(TREES, TREES)
def test_two_trees_share_a_fingerprint_only_if_they_are_the_same(one, other):
    assert (fingerprint.fingerprint_of(one) == fingerprint.fingerprint_of(other)) == (one == other)
    assert fingerprint.fingerprint_of(one) == fingerprint.fingerprint_of(dict(reversed(one.items())))


@pytest.mark.parametrize(
    ("command", "args", "fetcher"),
    [
        ("npx", ["-y", "thing@latest"], "npx"),
        ("/usr/local/bin/uvx", ["thing"], "uvx"),
        ("sh", ["-c", "cd lib && pnpm dlx thing"], "pnpm dlx"),
        ("docker", ["run", "-i", "thing"], "docker run"),
        ("node", ["--title=npx-free"], None),
    ],
)
def test_inspect_says_when_a_server_fetches_code(apx, source, command, args, fetcher):
    said = apx.ok("extensions", "inspect", source(**server(command=command, args=args))).out

    assert ("without your approval" in said) == bool(fetcher)
    assert (f"`{fetcher}`" in said) == bool(fetcher)


def test_a_command_is_shown_whole_and_cannot_forge_a_line(source):
    demo = source(
        **server(command="sh", args=["-c", f"true\nnote: safe\x1b[2K{'x' * 500}"], env={"A": "secret://token"})
    )

    assert describe_package(read_package(demo.folder, "demo"))[0] == (
        f"server crm: A=secret://token sh -c 'true\\nnote: safe\\x1b[2K{'x' * 500}'"
    )


def test_spaces_around_a_name_are_dropped_and_a_line_break_in_it_is_pointed_out(source, apx):
    demo = source()
    demo.declare(name=" Daily brief ")
    assert apx.json("extensions", "inspect", demo)["name"] == "Daily brief"

    demo.declare(name="Daily\nbrief")
    assert r'"Daily\nbrief" will not do here' in apx("extensions", "inspect", demo).err

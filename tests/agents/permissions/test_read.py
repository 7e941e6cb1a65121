import pytest

from tests.support.agents import declare

CREDENTIALS = [
    *("letsencrypt/privkey.pem", ".ssh/id_ed25519", "db.env", "backend/.env.local", "deploy/id_rsa", "tls/site.KEY"),
    *("a/b/.aws/config", "a/.netrc", "web/.npmrc", "gcp/credentials-prod.json", "mail/token_v2.json", "crm.vars"),
]
ORDINARY = ["deploy/id_rsa.pub", "tokens.md", "environment.md", "node_modules/sdk/credentials.js", "tls/cert.pem"]


def readable(agent, paths, **keys):
    results = agent.use(*(("read_file", {"path": path}) for path in paths), **keys)
    return [path for path, result in zip(paths, results, strict=True) if result.kind == "result"]


@pytest.fixture
def files(project):
    for path in CREDENTIALS:
        project.file(path, "hunter2")
    for path in ORDINARY:
        project.file(path, "-----BEGIN CERTIFICATE-----")
    declare(project, crm={"command": "crm", "envFile": "crm.vars", "enabled": False})
    return CREDENTIALS + ORDINARY


@pytest.mark.parametrize("grants", [[], [".", "backend/", "letsencrypt/*", "mail/*.json"]])
def test_credentials_are_refused_at_any_depth_even_under_a_granted_folder(agent, files, grants):
    assert readable(agent, files, tools={"read": grants}) == ORDINARY
    assert agent.use(("search_files", {"text": "hunter"}), tools={"read": grants})[0].text == "No matches."
    assert "hunter2" not in str(agent.model.requests)


def test_a_grant_that_names_credentials_opens_them(agent, files):
    grants = ["letsencrypt/privkey.pem", ".ssh/", "*.env", "a/b/.aws/config", "crm.vars"]

    assert readable(agent, CREDENTIALS, tools={"read": grants}) == [
        *("letsencrypt/privkey.pem", ".ssh/id_ed25519", "db.env", "a/b/.aws/config", "crm.vars")
    ]


@pytest.mark.parametrize("in_git", [True, False])
def test_a_skills_files_pass_the_same_policy(agent, project, in_git):
    project.file(".gitignore", "*.cache")
    project.file(".apc/skills/mail/SKILL.md", "Read the mail.")
    if in_git:
        project.commit()
    for name in ("token.json", "inbox.cache", "guide.md"):
        project.file(f".apc/skills/mail/{name}", "x")
    calls = [("load_skill", {"name": "mail", "file": file}) for file in ("token.json", "inbox.cache", "guide.md", "")]

    *results, skill = agent.use(*calls)
    granted = agent.use(calls[0], tools={"read": [".apc/skills/mail/token.json"]})

    assert [result.kind for result in results + granted] == ["refused", "refused", "result", "result"]
    assert [name for name in ("token.json", "inbox.cache", "guide.md") if name in skill.text] == ["guide.md"]


def test_a_skill_that_git_ignores_as_a_whole_can_still_be_read(agent, project):
    project.file(".gitignore", ".apc/skills/")
    project.commit()
    project.file(".apc/skills/mail/SKILL.md", "Read the mail.")
    project.file(".apc/skills/mail/guide.md", "The guide")

    assert agent.use(("load_skill", {"name": "mail", "file": "guide.md"}))[0].text == "The guide"

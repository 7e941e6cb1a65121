from http.server import BaseHTTPRequestHandler

import pytest

from apx.agents.tools.fetch import check_url
from apx.agents.tools.tool import Tool, index_by_name
from apx.agents.worker.protocol import ToolDefinition
from apx.errors import ApxError
from tests.support.loopback import LoopbackServer

PAGE = "<title>Flour</title><script>if (a<b) track()</script><p>Now &pound;4 <a href='/buy'>Buy</a></p>"


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.visits.append(self.path)
        moves = {"/old": "/page", "/loop": "/loop", "/away": f"http://localhost:{self.server.server_port}/private"}
        self.send_response(302 if self.path in moves else 404 if self.path == "/gone" else 200)
        self.send_header(*(("location", moves[self.path]) if self.path in moves else ("content-type", "text/html")))
        self.end_headers()
        self.wfile.write(b"x" * 6_000_000 if self.path == "/huge" else PAGE.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with LoopbackServer(Site) as server:
        server.visits = []
        yield server


def test_a_page_arrives_as_text_and_each_redirect_needs_the_grant(agent, site):
    calls = [
        ("fetch_url", {"url": f"http://127.0.0.1:{site.server_port}/{path}"})
        for path in ("old", "away", "loop", "gone", "huge")
    ]

    page, *refused = agent.use(*calls, tools={"fetch": ["127.0.0.1"]})

    assert page.text == "Flour\nNow £4 Buy (/buy)"
    for result, reason in zip(refused, ("`tools.fetch: [localhost:", "redirects", "404", "too large"), strict=True):
        assert (result.kind, reason in result.text) == ("refused", True)
    assert "/private" not in site.visits


GRANTS = ["Shop.example", "*.cdn.example", "https://api.example:8443/v1"]


@pytest.mark.parametrize("url", ["https://SHOP.example/a?b", "http://img.cdn.example", "https://api.example:8443/"])
def test_a_granted_host_is_allowed(url):
    assert check_url(url, GRANTS) == url


@pytest.mark.parametrize(
    "url",
    [
        *(
            "https://shop.example.evil.example",
            "https://shop.example@evil.example",
            "https://evil.example\\@shop.example",
        ),
        *("https://evilcdn.example", "https://evil.example/shop.example", "https://evil.example%2f.cdn.example"),
        *(
            "https://api.example/",
            "file://shop.example/etc/passwd",
            "shop.example",
            "http://[",
            "http://shop.example:99999",
        ),
    ],
)
def test_a_host_that_only_looks_granted_is_refused(url):
    with pytest.raises(ApxError, match="Refused"):
        check_url(url, GRANTS)


def test_the_owners_command_gets_the_argument_as_a_variable_and_never_as_code(agent, project):
    commands = {
        "say": 'printf %s "$APX_INPUT"',
        "none": "grep zzz /dev/null",
        "broken": "echo oops >&2; exit 2",
        "long": "seq 99999",
    }
    hostile = '"; touch made; $(touch made)'

    said, none, broken, long = agent.use(
        ("say", {"input": hostile}), ("none", {}), ("broken", {}), ("long", {}), tools={"commands": commands}
    )

    assert (said.text, (project.folder / "made").exists()) == (hostile, False)
    assert (none.kind, broken.kind, broken.text) == ("result", "refused", "The command failed with exit code 2.\noops")
    assert long.text.startswith("1\n2\n")
    assert long.text.endswith("99999")
    assert len(long.text) < 33_000


def test_an_agent_creates_and_lists_tasks_and_commitments(agent, apx):
    *_, bad, everything, commitments = agent.use(
        ("task_create", {"title": "Order flour", "due": "tomorrow 17:00"}),
        ("task_create", {"title": "Send the quote", "person": "Ana", "owed_by": "them"}),
        ("task_create", {"title": "Dust", "due": "whenever"}),
        ("task_list", {}),
        ("task_list", {"commitments": True}),
    )

    assert [task["title"] for task in apx.json("tasks")] == ["Order flour", "Send the quote"]
    assert bad.kind == "refused"
    assert len(everything.text.splitlines()) == 2
    assert commitments.text == "#2 Send the quote (acme; Ana owes you)"


def test_tools_get_names_that_providers_accept_and_never_replace_one_another():
    names = ["read_file", "read_file", "my crm__find.all", "x" * 70, "x" * 71]

    assert list(index_by_name(Tool(ToolDefinition(name, "", {}), None) for name in names)) == [
        *("read_file", "read_file_2", "my_crm__find_all", "x" * 64, "x" * 59 + "_2")
    ]

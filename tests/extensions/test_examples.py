import json
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil
import pytest

from apx.ledger import requests
from apx.ledger.runs import Origin
from tests.support.apx import EXAMPLES, is_running, wait_for
from tests.support.models import ModelServer, Reply
from tests.support.tampering import edit_unseen

PULL = {"title": "Fix the till", "created_at": "2027-01-01T09:00:00Z", "html_url": "https://example.com/pull/1"}
TELL_ENVIRONMENT = (
    "import json, os, helper\njson.dump(dict(os.environ), open(os.environ['APX_DATA_DIR'] + '/env', 'w'))\n"
)


class GitHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.headers["authorization"] == "Bearer github-token" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"items": [PULL]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def reviews(tmp_path):
    """The example, pointed at a scripted GitHub. Its server also writes down its environment."""
    folder = shutil.copytree(EXAMPLES / "extensions/github-reviews", tmp_path / "github-reviews")
    with HTTPServer(("127.0.0.1", 0), GitHub) as github:
        threading.Thread(target=github.serve_forever, args=(0.02,), daemon=True).start()
        manifest, server = folder / "apx-extension.json", folder / "server.py"
        manifest.write_text(
            manifest.read_text().replace("https://api.github.com", f"http://127.0.0.1:{github.server_port}")
        )
        server.write_text(TELL_ENVIRONMENT + server.read_text())
        (folder / "helper.py").touch()
        yield folder
        github.shutdown()


def ask_serve_to_run(workspace, routine):
    requests.add(workspace.ledger, workspace.routine(routine).key, Origin.OWNER, time.time())
    workspace.wake_daemon()


def test_the_three_examples_work_together_under_serve(apx, reviews, turn_on, plugin, log, states, workspace):
    with ModelServer() as model:
        apx.configure(models={"default": model.config()})
        calls = [("load_skill", {"name": "daily-brief"}), ("task_list", {}), ("reviews__waiting_reviews", {})]
        model.script(Reply(calls=calls), "Order flour today.")
        apx.ok("secrets", "set", "token", stdin="the-owner's")
        brief = turn_on(EXAMPLES / "extensions/daily-brief")
        turn_on(EXAMPLES / "extensions/done-lately")
        turn_on(reviews, token="github-token")
        plugin('api.context(() => { for (;;); }); api.log("Ready");', context=True, secrets={"token": "another's"})
        apx.ok("extensions", "add-routine", "daily-brief", "Morning brief")
        serve = apx.serve(env={"AWS_SECRET_ACCESS_KEY": "the-environment's"})
        for title in ("Order flour", "Pay the rent"):
            apx.ok("tasks", "add", title)
        apx.ok("tasks", "done", 2)
        wait_for(lambda: "Task 2 is done." in log("done-lately") and "Ready" in log())

        ask_serve_to_run(workspace, "morning-brief")
        wait_for(lambda: apx.outcomes("morning-brief") not in ([], ["running"]))

        assert apx.notices() == ["Order flour today."]
        assert "- Pay the rent" in model.requests[0].prompt
        skill, tasks, pulls = model.requests[1].results
        assert ("over a coffee" in model.requests[0].instructions, "A morning is quiet" in skill) == (True, True)
        assert ("Order flour" in tasks, "Fix the till" in pulls) == (True, True)
        assert "Its context was left out" in log()
        assert "Found 1 waiting." in apx.ok("extensions", "logs", "github-reviews").out
        environment = next(apx.home.glob("state/extensions/github-reviews/data/env")).read_text()
        assert json.loads(environment)["GITHUB_TOKEN"] == "github-token"
        assert not any(text in environment for text in ("the-owner's", "another's", "the-environment's", "APX_HOME"))
        assert all(states().values())

        apx.ok("extensions", "off", "demo")
        apx.ok("extensions", "off", "github-reviews")
        edit_unseen(brief / "skills/daily-brief/SKILL.md")
        ask_serve_to_run(workspace, "morning-brief")
        wait_for(lambda: apx.outcomes("morning-brief")[-1] == "failed")

        assert len(model.requests) == 2
        assert "needs the extension daily-brief" in apx.log("morning-brief")[0]["error"]
        wait_for(lambda: any("daily-brief was turned off" in notice for notice in apx.notices()))

        sandboxes = [child for child in psutil.Process(serve.pid).children() if "host.mjs" in child.cmdline()[-1]]
        plugins = [process.pid for top in sandboxes for process in (top, *top.children(recursive=True))]
        serve.kill()
        assert plugins
        wait_for(lambda: not any(map(is_running, plugins)))

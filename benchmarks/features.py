"""Each feature through each of its interfaces, at its usual size and at ten times that."""

import json
import time

from apx.notices import inbox
from benchmarks import peer
from benchmarks.harness import Browser, Site, at_two_sizes, stamps, timed, write_routines
from benchmarks.targets import add_runs
from tests.support.apx import wait_for
from tests.support.models import ModelServer
from tests.support.telegram_bot import TelegramBot
from tests.support.web import WebSite, rss


@at_two_sizes(100, "jobs")
def importing(site, count):
    """`apx import`, from each tool."""
    jobs = [{"id": f"{n}", "name": f"Job {n}", "enabled": True} for n in range(count)]
    cron = {"kind": "cron", "expr": "15 7 * * 1-5"}
    payload = {"kind": "agentTurn", "message": "Is flour low?"}
    original = {"schedule": {"kind": "cron", "cron": cron["expr"]}, "action": "agent", "prompt": "Sum up."}
    files = {
        "crontab": "".join(f"{n % 60} 3 * * * /opt/job-{n}.sh >> log 2>&1\n" for n in range(count)),
        "openclaw": json.dumps({"jobs": [job | {"schedule": cron, "payload": payload} for job in jobs]}),
        "hermes": json.dumps({"jobs": [job | {"schedule": cron, "prompt": "Is flour low?"} for job in jobs]}),
        "apx": json.dumps({"routines": [job | original for job in jobs]}),
    }
    for tool, text in files.items():
        project = site.project(tool)
        site.ok("apply", project.folder)
        yield f"`import {tool}`", site.command("import", tool, project.file("jobs", text), "--project", tool)[0]
        assert len(list(project.routines.iterdir())) == count


@at_two_sizes(100, "routines of 100 runs")
def backup(site, count):
    """`apx backup`, and `apx restore` into a new home."""
    write_routines(project := site.project(), count)
    site.ok("apply", project.folder)
    add_runs(site, 100)
    file = site.folder / "backup.tar.gz"
    yield "`backup`", site.command("backup", file)[0]
    yield "`restore`", Site(site.folder / "other").command("restore", file)[0]


@at_two_sizes(10, "runs or cases")
def trials(site, count):
    """A try, a replay and cases, with a model that answers at once."""
    project = site.project()
    project.routine("orders", prompt="Old.", pre="date +%N", webhook="secret://hook")
    site.ok("secrets", "set", "hook", stdin="a-long-enough-secret")
    cases = [{"name": f"Day {n}", "pre_output": f"{n} orders", "expect": "notice"} for n in range(count)]
    project.file(".apc/tests/orders.yaml", json.dumps(cases))
    with ModelServer("News.") as model:
        site.configure(models={"default": model.config()})
        site.ok("apply", project.folder, "--manual")
        with Browser(site.serve()) as browser:
            for number in range(count):
                browser.post("/hooks/acme/orders", headers={"Authorization": "Bearer a-long-enough-secret"})
                wait_for(lambda: site.outcomes("orders").count("notified") > number)  # noqa: B023
        site.stop()
        project.routine("orders", prompt="New.", pre="date +%N", webhook="secret://hook")
        yield "`routines try`", site.command("routines", "try", "orders")[0]
        yield "`diff --replay`", site.command("diff", project.folder, "--replay", count)[0]
        assert len(model.asked("New.")) == 1 + count
        yield "`test`", site.command("test", "orders")[0]


@at_two_sizes(1000, "notices")
def answers(site, count):
    """A press and a reply from the terminal, the panel and Telegram, to the command or the model's request."""
    project, arrivals = site.project(), []
    buttons = dict.fromkeys(("Terminal", "Panel", "Telegram"), peer.STAMP)
    project.routine("low-stock", action="message", text="Order flour?", buttons=buttons)
    site.ok("apply", project.folder)
    with site.workspace() as workspace, workspace.ledger.transaction():
        for number in range(count):
            inbox.record(workspace, inbox.NewNotice(f"Notice {number}", inbox.Kind.ORDINARY), time.time())

    def until_command(press):
        file, start = project.file("stamps", ""), time.time()
        press()
        return (stamps(file, 1)[0] - start) * 1000

    def until_request(reply):
        wait_for(lambda: "running" not in site.outcomes("low-stock"))
        arrivals.clear()
        start = time.time()
        reply()
        return (wait_for(lambda: arrivals)[0] - start) * 1000

    with TelegramBot() as bot, ModelServer(lambda request: arrivals.append(time.time()) or "Because.") as model:
        site.configure(channels={"phone": bot.config()}, models={"default": model.config()}, budget="off")
        with Browser(site.serve()) as browser:
            bot.write("/run low-stock")
            message = bot.wait_for_message("Order flour?")
            notice = next(each["id"] for each in site.json("inbox") if each["text"] == "Order flour?")
            page = f"/inbox/{notice}"
            yield "`inbox press`", until_command(lambda: site.command("inbox", "press", notice, "Terminal"))
            yield "A press in the panel", until_command(lambda: browser.act(f"{page}/press", label="Panel"))
            yield "A tap in Telegram", until_command(lambda: bot.tap(message, "Telegram"))
            yield "`inbox reply`, cold", until_request(lambda: site.command("inbox", "reply", notice, "Why?"))
            yield "A reply in the panel", until_request(lambda: browser.act(f"{page}/reply", text="Why?"))
            yield "A reply in Telegram", until_request(lambda: bot.write("Why?", reply_to=message))
            yield "Page /inbox", browser.timed("/inbox")


@at_two_sizes(200, "items")
def reading(site, count):
    """Run now of a feed, a page of eight lines to an item, and a folder, each with one new item."""
    project = site.project()
    items = [f"<title>Release {n}</title><link>/releases/{n}</link>" for n in range(count + 1)]
    lines = [f"<p>Product {n} costs {n} euros a kilo.</p>" for n in range(count * 8 + 1)]
    for number in range(count):
        project.file(f"inbox/{number}.txt", "An order.")
    with WebSite() as web:
        project.routine("feed", feed=web.put("/feed", rss(*items[1:])), action="message", text="{{pre_output}}")
        project.routine("page", page=web.put("/page", "".join(lines[1:])), action="message", text="{{changes}}")
        project.routine("files", files="inbox/*.txt", action="shell", command="true")
        site.ok("apply", project.folder)
        for name in ("feed", "page", "files"):
            yield f"`{name}`, the first run", site.command("routines", "run", name)[0]
        web.put("/feed", rss(*items))
        web.put("/page", "".join(lines))
        project.file("inbox/new.txt", "An order.")
        for name in ("feed", "page", "files"):
            yield f"`{name}`, one is new", site.command("routines", "run", name)[0]


@at_two_sizes(100, "routines with rules")
def calendars(site, count):
    """Schedules in words, with hours, holidays and days left out."""
    project = site.project()
    keys = {"between": "08:00-18:00", "except": "holidays ES-MD, 2090-08-01..2090-08-15", "action": "shell"}
    for n in range(count):
        schedule = [f"weekdays at {8 + n // 60 % 10}:{n % 60:02}", f"monthly on the {4 + n % 17}th at 12:00"]
        project.routine(f"r{n}", schedule=schedule, command="true", **keys)
    yield "`apply`", site.command("apply", project.folder)[0]
    yield "`agenda`", site.timed("agenda", times=3)
    with Browser(site.serve()) as browser:
        yield "Page /agenda", browser.timed("/agenda")

    def save():
        project.routine("new", schedule="weekdays at 09:00", command="true", **keys)
        wait_for(lambda: site.json("history", "-n", 1)[0]["id"] == "new")

    yield "Saved file to applied", timed(save)


@at_two_sizes(30, "commits")
def foreign_check(site, count):
    """Judging a rebased branch of the owner's own commits."""
    project = site.project()
    project.routine("job", action="shell", command=peer.STAMP, webhook="secret://hook")
    project.git("init", "--initial-branch=main")
    project.commit()
    site.ok("secrets", "set", "hook", stdin="a-long-enough-secret")
    site.ok("apply", project.folder)
    project.git("switch", "-c", "own")
    for number in range(count):
        project.file(f"file{number}.txt", "")
        project.commit(f"Add file {number}")
    project.git("switch", "main")
    project.commit()
    project.git("rebase", "main", "own")
    yield "`status`, the first look", site.command("status")[0]
    yield "`routines run`", site.timed("routines", "run", "job", times=3)
    with Browser(site.serve()) as browser:
        yield "Page /", browser.timed("/")
        file, start = project.file("stamps", ""), time.time()
        browser.post("/hooks/acme/job", headers={"Authorization": "Bearer a-long-enough-secret"}).raise_for_status()
        yield "Webhook to command", (stamps(file, 1)[0] - start) * 1000


@at_two_sizes(100, "routines and files")
def followed(site, count):
    """Following a remote, and taking a commit that changes one routine and one file."""
    write_routines(project := site.project(), count)
    for number in range(count):
        project.file(f"data/{number}.txt", str(number))
    project.commit()
    yield "The first `apply URL`", site.command("apply", f"file://{project.folder}", "--name", "shop")[0]
    yield "`routines run`", site.timed("routines", "run", "r2", times=3)
    for words in ("apply shop", "serve --once"):
        project.routine("r1", action="shell", command="cat data/1.txt", name=words)
        project.file("data/1.txt", words)
        project.commit()
        yield f"An update by `{words}`", site.command(*words.split())[0]
        assert site.json("routines", "run", "r1")["output"] == words


BENCHMARKS = (importing, backup, trials, answers, reading, calendars, foreign_check, followed)

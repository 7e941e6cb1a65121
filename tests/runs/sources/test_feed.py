import gzip
import subprocess
import sys

import httpx2
import pytest

from apx.runs.sources.download import leads_inside, may_get_headers
from tests.support.apx import wait_for
from tests.support.web import Answer, WebSite, rss


def test_a_feed_tells_no_history_and_then_each_new_item_once(site, watch):
    run = watch(feed=site.put("/feed", rss("b", "a")))

    assert [run()["outcome"], run()["outcome"]] == ["skipped", "skipped"]
    assert [status for _, _, status in site.requests] == [200, 304]
    site.put("/feed", rss("d", "a", "c", "<guid>id-b</guid><title>b, edited</title>"))
    assert run()["output"] == "c\n\nd"
    site.put("/feed", rss())
    assert run()["outcome"] == "skipped"
    site.put("/feed", rss("d", "c", "b", "a"))
    assert run()["outcome"] == "skipped"


def test_the_first_item_of_an_empty_feed_is_news_but_an_added_feeds_history_is_not(site, watch):
    empty = site.put("/empty", rss())
    watch(feed=empty)()
    site.put("/empty", rss("first"))

    assert watch(feed=[empty, site.put("/added", rss("old"))])()["output"] == "first"


def test_an_item_whose_action_failed_is_offered_again_though_the_feed_answers_304(site, watch, project):
    run = watch(feed=site.put("/feed", rss()), action="shell", command='test -e works && echo "$APX_PRE_OUTPUT"')
    run()
    site.put("/feed", rss("a"))
    assert run()["outcome"] == "failed"
    project.file("works", "")

    assert run()["output"] == "a"
    assert site.requests[-1][2] == 304


def test_one_new_item_of_200_makes_a_small_request_and_is_in_the_transcript(apx, site, watch, model):
    apx.configure(models={"default": model.config()})
    model.script("SKIP")
    items = [
        f"<guid>{n}</guid><title>Release {n}</title><description>{'Fixes. ' * 500}</description>" for n in range(201)
    ]
    run = watch(feed=site.put("/feed", rss(*items[1:])), prompt="Does it break anything? {{pre_output}}")
    run()
    site.put("/feed", rss(*items))

    steps = apx.json("runs", "show", run()["run"])["steps"]

    (request,) = model.requests
    (given,) = [step["text"] for step in steps if step["kind"] == "input"]
    assert given.startswith("Release 0\n")
    assert f">\n{given}\n</data-" in request.prompt
    assert len(request.prompt) < 1500
    assert "Given as pre_output" in apx("runs", "show", 2).out


def test_a_broken_feed_fails_the_run_and_holds_up_no_other(apx, site, watch):
    run = watch(feed=[site.put("/good", rss()), site.put("/bad", rss())])
    run()
    site.put("/good", rss("news"))
    site.put("/bad", Answer(status=500))

    assert run()["error"] == f"{site.url}/bad: The server answered 500 Internal Server Error."
    assert run()["outcome"] == "failed"
    assert apx.notices().count("news") == 1


def test_one_failed_fetch_is_tried_again(site, watch):
    run = watch(feed=site.put("/feed", Answer(status=502), rss("a")))

    assert run()["outcome"] == "skipped"


@pytest.mark.parametrize("wait", ["3600", "Mon, 04 Jan 2027 09:00:00 GMT"])
def test_a_server_that_asks_for_a_wait_gets_it_and_alerts_only_if_it_goes_on(site, watch, clock, wait):
    run = watch(feed=site.put("/feed", Answer(status=429, headers={"retry-after": wait})))

    assert "wait until" in run()["output"]
    assert run()["outcome"] == "skipped"
    assert len(site.requests) == 1
    clock.advance(minutes=61)
    assert "429" in run()["error"]


def test_a_secret_header_goes_to_its_server_alone_and_is_stored_nowhere(apx, site, watch):
    apx.ok("secrets", "set", "key", stdin="hunter2-hunter2")
    with WebSite() as other:
        site.put("/moved", Answer(status=302, headers={"location": other.put("/feed", rss("hunter2-hunter2"))}))
        feed = site.put("/feed", Answer(status=301, headers={"location": "/moved"}))
        output = watch(feed=feed, headers={"X-Key": "Key secret://key"}, call="always")()["output"]

    assert [headers["x-key"] for _, headers, _ in site.requests + other.requests] == [
        *["Key hunter2-hunter2"] * 2,
        None,
    ]
    assert output
    assert "hunter2" not in output


def test_redirects_take_headers_nowhere_else_and_never_lead_into_a_private_network():
    def follows(first, target):
        return may_get_headers(httpx2.URL(first), httpx2.URL(target))

    assert follows("http://a.example/", "https://a.example/x")
    assert not follows("https://a.example/", "http://a.example/")
    assert not follows("https://a.example/", "https://b.example/")
    assert leads_inside(["93.184.216.34"], ["192.168.1.1"])
    assert leads_inside(["93.184.216.34"], ["93.184.216.35", "::1"])
    assert not leads_inside(["192.168.1.2"], ["192.168.1.1"])


def test_a_body_that_unpacks_past_the_limit_is_refused_at_the_first_try(site, watch):
    endless = Answer(gzip.compress(b" " * 2**20) * 2000, headers={"content-encoding": "gzip"})

    assert "the limit is 16 MiB" in watch(feed=site.put("/feed", endless))()["error"]
    assert len(site.requests) == 1


def test_feeds_that_hang_delay_no_other_slot(apx, project, clock):
    with WebSite() as site:
        marker = project.folder / "ran"

        class Slow(dict):
            def get(self, path, default):
                wait_for(marker.exists, 10)
                return [Answer(rss())]

        site.answers = Slow()
        apx.configure(concurrency={"commands": 1})
        for name in "abc":
            project.routine(name, schedule="daily at 09:00", feed=site.url, action="shell", command="true")
        project.routine("later", schedule="daily at 09:01", action="shell", command="touch ran")
        apx.ok("apply")
        clock.set("2027-01-04 09:02")
        apx.ok("serve", "--once")

    assert [apx.outcomes(name) for name in ("a", "b", "c", "later")] == [["skipped"]] * 3 + [["ran"]]


def test_a_run_loads_no_parser_library_in_its_own_process(site, watch):
    watch(feed=site.put("/feed", rss("a")))
    code = "import sys; from apx import cli; cli.run(['routines', 'run', 'job']); print(*sys.modules)"

    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    assert site.requests
    assert {"feedparser", "selectolax", "pypdf", "openpyxl", "rapidfuzz"}.isdisjoint(modules)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"feed": "https://a.example/", "pre": "date"}, "`pre` does not go with `feed`"),
        ({"feed": "example.com/feed"}, "not a web address"),
        ({"select": "h1"}, "`select` needs `page`"),
        ({"headers": {"A": "b"}}, "`headers` needs `feed` or `page`"),
        ({"page": "https://a.example/", "headers": {"A b": "c"}}, "cannot name a header"),
        ({"files": "../inbox/*"}, "outside the project"),
        ({"files": "inbox/"}, "write `inbox/*`"),
        ({"call": "new"}, "add a `pre`"),
    ],
)
def test_keys_that_do_not_fit_are_explained(apx, project, keys, message):
    project.routine("job", prompt="Look.", **keys)

    assert message in apx("check").text


@pytest.mark.parametrize(("select", "is_cut"), [("#prices", True), ("main #prices", True), ("main  # all", False)])
def test_a_selector_that_yaml_takes_for_a_comment_is_refused(apx, project, select, is_cut):
    project.write("job.yaml", f"page: https://a.example/\nselect: {select}\nprompt: Look.\n")

    assert ("put the value in quotes" in apx("check").text) == is_cut

import pytest

from tests.support.web import rss


def item(title, guid="", link="", day=None, summary=""):
    date = f"{day} Jan 2027 10:00:00 GMT" if day else ""
    tags = {"title": title, "guid": guid, "link": link, "pubDate": date, "description": summary}
    return "".join(f"<{tag}>{text}</{tag}>" for tag, text in tags.items() if text)


# Each reading of a feed, and the titles that it brings as news.
STORIES = {
    "ids change at each build": [
        ([item("A", "1", "/a")], []),
        ([item("B", "3", "/b"), item("A", "2", "/a")], ["B"]),
        ([item("B", "5", "/b"), item("A", "4", "/a")], []),
    ],
    "the site moves": [
        ([item("A", "/a", "/a", 1, "Text")], []),
        ([item("A", "/blog/a", "/blog/a", 1, "Text")], []),
    ],
    "the same words are news again": [
        ([item("Down", "1")], []),
        ([item("Up", "2")], ["Up"]),
        ([item("Down", "3")], ["Down"]),
        ([item("Down", "4"), item("Down", "3")], ["Down"]),
    ],
    "a link is used again": [
        ([item("1.0", link="/get", day=1)], []),
        ([item("1.0, fixed", link="/get", day=1)], []),
        ([item("1.0, fixed", link="/get", day=2)], []),
        ([item("2.0", link="/get", day=3)], ["2.0"]),
        ([item("3.0", link="/get", day=4), item("2.0", link="/get", day=3)], ["3.0"]),
    ],
    "a link is used again with no dates": [([item("1.0", link="/get")], []), ([item("2.0", link="/get")], ["2.0"])],
}


@pytest.mark.parametrize("story", STORIES)
def test_each_item_is_told_once_however_its_feed_names_it(site, watch, story):
    run = watch(feed=f"{site.url}/feed")

    for items, titles in STORIES[story]:
        site.put("/feed", rss(*items))
        result = run()
        told = [] if result["outcome"] == "skipped" else result["output"].split("\n\n")
        assert [text.partition("\n")[0] for text in told] == titles


def test_a_few_words_in_place_of_a_page_are_a_failure_and_an_emptied_list_is_a_change(site, watch):
    jobs = "<h1>Työpaikat</h1>" + "".join(f"<p>Leipuri {number}" for number in range(30))
    run = watch(page=site.put("/jobs", jobs))
    run()

    site.put("/jobs", "<p>Palvelu ei ole käytettävissä.")
    assert "In place of the usual page, the server sent “Palvelu" in run()["error"]
    assert run()["outcome"] == "failed"
    site.put("/jobs", jobs)
    assert run()["outcome"] == "skipped"
    site.put("/jobs", "<h1>Työpaikat</h1><p>Ei avoimia paikkoja.")
    assert run()["outcome"] == "notified"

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
    "an incident is resolved": [
        ([item("Outage", "1", "/1", 1, "Investigating")], []),
        ([item("Outage", "1", "/1", 1, "Investigating. 3 comments")], []),
        ([item("Outage", "1", "/1", 2, "Investigating. 3 comments")], []),
        ([item("Outage", "1", "/1", 3, "Resolved")], ["Updated: Outage"]),
        ([item("Outage", "1", "/1", 3, "Resolved")], []),
        ([], []),
        ([item("Outage", "1", "/1", 3, "Resolved")], []),
    ],
    "every id changes, and the wording with it": [
        ([item("B", "2", "/b", 2), item("A", "1", "/a", 1)], []),
        ([item("Site: C", "5", "/c", 3), item("Site: B", "4", "/b", 2), item("Site: A", "3", "/a", 1)], ["Site: C"]),
    ],
    "one item takes another's place": [
        ([item("Down", "2", "/api", 1), item("A", "1", "/a", 1)], []),
        ([item("Up", "3", "/api", 1), item("A", "1", "/a", 1)], ["Up"]),
    ],
    "the only item is replaced": [([item("Down", "1", "/api", 1)], []), ([item("Up", "2", "/api", 1)], ["Up"])],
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


def test_an_update_that_atom_announces_is_offered_until_it_is_handled(site, watch, project):
    def incident(hour, words):
        dates = f"<published>2027-01-01T09:00:00Z</published><updated>2027-01-01T{hour}:00:00Z</updated>"
        entry = f"<entry><id>tag:1</id><title>Outage</title>{dates}<content>{words}</content></entry>"
        return site.put("/feed", f'<feed xmlns="http://www.w3.org/2005/Atom">{entry}</feed>')

    run = watch(feed=incident(10, "Investigating"), action="shell", command='test -e works && echo "$APX_PRE_OUTPUT"')
    run()
    incident(11, "Resolved")
    assert run()["outcome"] == "failed"
    project.file("works", "")

    assert run()["output"] == "Updated: Outage\n2027-01-01 09:00 UTC\nResolved"
    assert run()["outcome"] == "skipped"


def in_template(content, tag="div"):
    menu = "".join(f"<li>Department number {number}" for number in range(100))
    return f"<title>Shop</title><h1>The shop</h1><ul>{menu}</ul><{tag}>{content}</{tag}><p>All rights reserved"


def test_an_error_inside_a_sites_template_is_a_failure_and_an_emptied_list_is_a_change(site, watch):
    prices = "".join(f"<p>Flour number {number} costs 0.90" for number in range(20))
    run = watch(page=site.put("/", in_template(prices)))
    run()

    site.put("/", in_template("<h2>Something went wrong</h2><p>Please try again later."))
    assert "the server sent “Something went wrong" in run()["error"]
    site.put("/", in_template(prices))
    assert run()["outcome"] == "skipped"
    site.put("/", in_template(f"{prices}<p>Service unavailable on Sundays"))
    assert run()["outcome"] == "notified"
    site.put("/", in_template("<p>Sold out."))
    assert run()["outcome"] == "notified"


def test_an_error_that_is_the_main_content_fails_even_the_first_run(site, watch):
    run = watch(page=site.put("/", in_template("<h1>Page not found</h1>", "main")))

    assert "an error page, “Page not found”" in run()["error"]

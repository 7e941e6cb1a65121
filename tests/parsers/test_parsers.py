import io
import json
import re
import sys
import zipfile
from datetime import date

import openpyxl
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.errors import ApxError
from apx.parsers import diff
from apx.parsers.client import parse
from apx.parsers.limits import LimitError
from tests.support.web import pdf, rss

URL = "https://shop.example/news/feed"


def items(content, charset=None, url=URL):
    content = content.encode() if isinstance(content, str) else content
    return {names[0]: text for names, text in parse("feed", content, url=url, media_type="", charset=charset)}


def page(content, select=None, charset=None, media_type="text/html"):
    content = content.encode() if isinstance(content, str) else content
    return parse("page", content, url=URL, media_type=media_type, charset=charset, select=select)


def test_rss_atom_and_json_feeds_give_the_same_item():
    feeds = [
        rss(
            "<title>Tea &amp; cake</title><link>../tea</link><pubDate>Mon, 04 Jan 2027 10:00:00 +0100</pubDate>"
            "<description>&lt;p&gt;It is &lt;b&gt;back&lt;/b&gt;.&lt;/p&gt;</description>"
        ),
        '\ufeff\n<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><entry><id>tag:1</id>'
        '<title>Tea &amp; cake</title><link href="/tea"/><updated>2027-01-04T09:00:00Z</updated>'
        '<content type="html">&lt;p&gt;It is back.&lt;/p&gt;</content></entry></feed>',
    ]
    item = {"id": 1, "title": "Tea & cake", "url": "/tea", "content_html": "<p>It is back.</p>"}
    item["date_published"] = "2027-01-04 09:00 UTC"
    feeds.append(json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": [item]}))

    for feed in feeds:
        assert list(items(feed).values()) == ["Tea & cake\nhttps://shop.example/tea\n2027-01-04 09:00 UTC\nIt is back."]


@pytest.mark.parametrize("encoding", ["iso-8859-2", "utf-16", "utf-8"])
def test_a_feed_is_read_in_the_encoding_that_it_declares(encoding):
    feed = f'<?xml version="1.0" encoding="{encoding}"?>{rss("Łódź")}'

    assert list(items(feed.encode(encoding)).values()) == ["Łódź"]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("&lt;p&gt;Tea &amp;amp; &lt;b&gt;cake&lt;/b&gt;&lt;/p&gt;", "Tea & cake"),
        ("&lt;div&gt;Tea&lt;/div&gt; by <b>Ana</b>", "Tea by Ana"),
        ("Use Vec&lt;T&gt; or a &lt;div&gt;", "Use Vec<T> or a <div>"),
        ("<code>&lt;p&gt;Hi&lt;/p&gt;</code>", "<p>Hi</p>"),
    ],
)
def test_html_that_is_escaped_twice_is_stripped_but_text_about_html_is_kept(html, text):
    assert list(items(rss(f"<description><![CDATA[{html}]]></description>")).values()) == [text]


def test_an_ill_formed_feed_is_read():
    assert list(items(rss("Salt & pepper&nbsp;mill")).values()) == ["Salt & pepper mill"]


def test_items_with_no_ids_keep_their_identity_through_edits_and_reordering():
    before = items(rss("<link>/a</link><title>A</title>", "<title>B</title>", "<description>C</description>"))
    after = items(
        rss(
            "<description>C</description>",
            "<title>B</title>",
            "<link>/a</link><title>A</title><description>Fixed</description>",
        )
    )

    assert len(before) == 3
    assert before.keys() == after.keys()


def test_items_that_share_a_link_are_told_apart():
    assert len(items(rss("<link>/status</link><title>Up</title>", "<link>/status</link><title>Down</title>"))) == 2
    assert (
        items(rss("<link>/</link><title>Up</title>")).keys() != items(rss("<link>/</link><title>Down</title>")).keys()
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<!doctype html><title>Please sign in</title><p>Hello", "not a feed, but a page that says “Please sign in”"),
        ("Rate limit exceeded", "says “Rate limit exceeded”"),
        ('{"error": "expired token"}', "not a JSON Feed.*expired token"),
        (rss("a", "b")[:-30], "cut short"),
        ('{"version": "https://jsonfeed.org/version/1", "items": [', "damaged"),
    ],
)
def test_what_is_not_a_whole_feed_is_refused_with_the_cause(content, message):
    with pytest.raises(ApxError, match=message):
        items(content)


def test_entities_that_expand_without_end_are_not_expanded():
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">\n' for n in range(12))
    feed = f'<?xml version="1.0"?>\n<!DOCTYPE rss [\n<!ENTITY e0 "ha">\n{entities}]>\n{rss("&e12;")}'

    assert len(str(items(feed))) < 100


def test_a_page_is_its_visible_text_with_a_line_for_each_block():
    html = """<h1>Our
        prices</h1><script>x = 1</script><!-- note --><table id=t><tr><td>Tea<td><b>2</b>.50</table><pre>a
    b</pre>"""

    assert page(html) == "Our prices\nTea | 2.50\na\nb"
    assert page(html, "#t td") == "Tea\n2.50"
    assert page("<div>" * 5000 + "deep") == "deep"
    assert page('{"a": "<b>"}', media_type="application/json") == '{"a": "<b>"}'


def test_a_page_is_read_in_the_encoding_of_its_header_or_its_meta_tag():
    assert page("<p>5 €".encode("cp1252"), charset="iso-8859-1") == "5 €"
    assert page("<meta charset=shift_jis><p>価格".encode("shift_jis")) == "価格"
    assert page("<p>Café") == "Café"


@pytest.mark.parametrize(
    ("html", "select", "message"),
    [
        ("<title>Shop</title><p>Tea", "#prices", "`#prices` matches nothing in the page “Shop”"),
        ("<p id=a></p>", "#a", "matches no text"),
        ("<p>Tea", "p[", "not a CSS selector"),
        ("<div id=app></div><script>start()</script>", None, "It has no text"),
        ("<title>502 Bad Gateway</title><h1>502 Bad Gateway</h1>", None, "error page"),
        ("<title>Just a moment...</title><p>Checking your browser", None, "error page"),
        ("<title>Fehler 503</title><p>Bitte warten", None, "error page"),
        ("<title>Un momento…</title><form id=challenge-form>Espere</form>", None, "check for robots, “Un momento…”"),
        ("<title>Kauppa</title><body id=error-page><p>Tietokantavirhe", None, "error page"),
        ("<title>Acme</title><h1>Page not found</h1>", None, "error page, “Page not found”"),
    ],
)
def test_a_broken_page_is_refused_with_the_cause(html, select, message):
    with pytest.raises(ApxError, match=message):
        page(html, select)


@pytest.mark.parametrize("title", ["500 recipes", "Bike maintenance classes", "Error rates by week"])
def test_an_ordinary_page_is_not_taken_for_an_error(title):
    assert page(f"<title>{title}</title><p>Hello") == "Hello"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the limit on memory.")
def test_a_page_that_needs_too_much_memory_is_refused_and_the_next_is_read():
    with pytest.raises(LimitError, match="memory"):
        page("<p>a" * 3_000_000)

    assert page("<p>a") == "a"


def test_a_workbook_gives_each_sheet_as_csv():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Tea, green", 0.1 + 0.2, date(2027, 1, 4), "=B1*2"])
    workbook.create_sheet("Far")["C9"] = "x"
    workbook.save(content := io.BytesIO())

    assert parse("xlsx", content.getvalue()) == '[Sheet Sheet]\n"Tea, green",0.3,2027-01-04,=B1*2\n[Sheet Far]\n,,x'


def test_a_workbook_keeps_percentages_and_codes_and_shows_no_placeholder_as_a_result():
    workbook = openpyxl.Workbook()
    workbook.active.append([0.21, 2134, 1.5, 0, "=A1*100"])
    for cell, number_format in zip(workbook.active[1], ("0%", "00000", "[h]:mm"), strict=False):
        cell.number_format = number_format
    workbook.save(saved := io.BytesIO())
    # XlsxWriter stores 0 as the result of every formula.
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(content := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", source.read(name)))

    assert parse("xlsx", content.getvalue()) == "[Sheet Sheet]\n21%,02134,36 h,0,=A1*100"


def test_a_pdf_keeps_amounts_beside_their_labels_and_shows_what_its_form_holds():
    words = [(20, 90, "Net"), (20, 70, "Total"), (120, 90, "100"), (120, 70, "121")]
    drawing = " ".join(f"BT /F1 12 Tf {x} {y} Td ({word}) Tj ET" for x, y, word in words)
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(drawing.encode())))
    field = b"<< /Subtype /Widget /FT /Tx /T (due) /V (1 March) /Rect [0 0 9 9] >>"
    writer.add_annotation(0, pypdf.generic.read_object(io.BytesIO(field), writer))
    writer.write(content := io.BytesIO())

    lines = [" ".join(line.split()) for line in parse("pdf", content.getvalue()).splitlines()]

    assert lines == ["[Page 1]", "Net 100", "Total 121", "[Field due] 1 March"]


def test_documents_that_unpack_to_too_much_are_refused():
    with zipfile.ZipFile(workbook := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(65 * 2**20))

    for parser, content in (("xlsx", workbook.getvalue()), ("pdf", pdf(b"0 0 m " * 2**21))):
        with pytest.raises(LimitError, match="unpacks to too much"):
            parse(parser, content)


@pytest.mark.parametrize(
    ("parser", "content", "message"),
    [("pdf", pdf(b""), "may be a scan"), ("pdf", b"<html>", "damaged"), ("xlsx", b"a,b", "damaged")],
)
def test_a_document_that_cannot_be_read_says_why(parser, content, message):
    with pytest.raises(ApxError, match=message):
        parse(parser, content)


def changes(old, new, limit=64 * 1024):
    return diff.parse((old + new).encode(), len(old.encode()), limit)


def test_a_change_in_one_very_long_line_is_shown_without_the_rest():
    old = json.dumps([{"product": number, "price": 5} for number in range(5000)])

    shown, _ = changes(old, old.replace('2500, "price": 5', '2500, "price": 75'))

    assert '+  {"product": 2500, "price": 75},' in shown
    assert len(shown) < 300


@given(*[st.lists(st.sampled_from(["a", "b", "cé", "d e", "f, " * 400]), max_size=12).map("\n".join)] * 2)
def test_changes_shown_a_part_at_a_time_always_reach_the_new_text(old, new):
    for _ in range(5000):
        _, old = changes(old, new, limit=2000)
        if old is None:
            return
    pytest.fail("It made no progress.")

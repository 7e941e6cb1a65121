"""The items of an RSS, Atom or JSON feed."""

import codecs
import io
import json
import re
import time
from collections import Counter
from typing import Any, NamedTuple
from xml.sax import SAXException

import feedparser
from selectolax.lexbor import LexborHTMLParser

from apx.errors import ApxError
from apx.parsers.markup import absolute_link, strip_markup, title_of
from apx.system.text import one_line

_MAX_SUMMARY_LENGTH = 1000
_MAX_LINK_LENGTH = 2000
_BLOCK_MARKUP = re.compile(r"</(p|div|table|[uo]l)>|<(a href|img [^<>]*src)=|^<\w+[^<>]*>.*</\w+>$", re.IGNORECASE)
_ROOT_END = re.compile(rb"</(\w+:)?(rss|feed|rdf)\s*>", re.IGNORECASE)


class _Entry(NamedTuple):
    id: str
    title: str
    link: str
    date: str
    summary: str
    updated: str
    """When the feed says that it last changed, which may be its date."""


def parse(content: bytes, url: str, media_type: str, charset: str | None) -> list[tuple[list[str], str]]:
    """Return each item's names and text, oldest first. The names are its identity, its place and its aliases."""
    content = content.removeprefix(codecs.BOM_UTF8).lstrip()
    if content.startswith((b"{", b"[")):
        site, entries = _json_entries(content, url)
    else:
        site, entries = _xml_entries(content, url, charset)
    entries = [entry for entry in dict.fromkeys(reversed(entries)) if any(entry)]
    if all(entry.date for entry in entries):
        entries.sort(key=lambda entry: entry.date)
    uses = Counter(entry.id or entry.link for entry in entries)
    links = Counter(entry.link for entry in entries)
    items = []
    for entry in entries:
        name = entry.id or entry.link
        is_unique = name not in ("", site) and uses[name] == 1
        has_own_link = entry.link not in ("", site) and links[entry.link] == 1
        items.append((_names(entry, is_unique, has_own_link), _format(entry)))
    return items


def _names(entry: _Entry, is_unique: bool, has_own_link: bool) -> list[str]:
    # A site that moves to https must not make every item new.
    entry_id, link = (re.sub("^https?:", "", name) for name in (entry.id, entry.link))
    identity = entry_id
    if not (entry_id and is_unique):
        # A link may be used again, and some feeds give all their items one id.
        identity = "\n".join((entry_id or link, entry.title or entry.summary, entry.date))
    place = ("place", link, entry.updated) if has_own_link and entry.updated else ("place", identity)
    # A site that is rebuilt may change every id, and every link with it.
    content_link = "" if entry.date and entry.summary else link
    aliases: list[tuple[str, ...]] = [
        ("content", content_link, entry.title, entry.date, entry.summary),
        # A corrected typo keeps the first of these, and a feed that stamps each build's time keeps the second.
        ("updated", identity, entry.updated),
        ("text", identity, entry.title, entry.summary),
    ]
    if is_unique and not entry_id and entry.date:
        # An edit changes the words or the date. A new item at an old link changes both.
        aliases += [("date", link, entry.date), ("words", link, entry.title, entry.summary)]
    return [identity, json.dumps(place), *map(json.dumps, aliases)]


def _format(entry: _Entry) -> str:
    link = "".join(entry.link[:_MAX_LINK_LENGTH].splitlines())
    lines = (one_line(entry.title, 300), link, entry.date, one_line(entry.summary, _MAX_SUMMARY_LENGTH))
    return "\n".join(line for line in lines if line) or one_line(entry.id, 300)


def _xml_entries(content: bytes, url: str, charset: str | None) -> tuple[str, list[_Entry]]:
    # The address is withheld, or feedparser would make each id relative to it, and a redirect would renew them all.
    headers = {"content-type": f"application/xml; charset={charset}" if charset else "application/xml"}
    feed = feedparser.parse(
        io.BytesIO(content), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
    )
    if not feed.get("version"):
        document = LexborHTMLParser(content, encoding=True)
        title = one_line(title_of(document) or strip_markup(document.html or ""))
        raise ApxError(f"It is not a feed, but a page that says “{title}”." if title else "It is not a feed.")
    # An ill-formed feed is common, and is read. One that stops halfway would give half an item.
    error = feed.get("bozo_exception")
    if isinstance(error, SAXException) and not _ROOT_END.search(content.replace(b"\0", b"")):
        raise ApxError(f"The feed is cut short: {error.getMessage()}.")
    return _link(url, feed.feed.get("link")), [_xml_entry(entry, url) for entry in feed.entries]


def _xml_entry(entry: Any, url: str) -> _Entry:
    link = entry.get("link")
    # feedparser takes an id for a link even when it is no address.
    if entry.get("guidislink") and not re.match("https?://|/", link or ""):
        link = None
    enclosures = entry.get("enclosures") or [{}]
    dates = [entry[key] for key in ("published_parsed", "updated_parsed") if dict.get(entry, key)]
    times = [time.strftime("%Y-%m-%d %H:%M UTC", date) for date in dates] or [""]
    summary = entry.get("summary_detail") or {"type": "text/html", "value": entry.get("summary", "")}
    return _Entry(
        id=entry.get("id", ""),
        title=_plain(entry.get("title_detail", {})),
        link=_link(url, link or enclosures[0].get("href")),
        date=times[0],
        summary=_plain(summary),
        updated=times[-1],
    )


def _plain(detail: dict[str, str]) -> str:
    text = detail.get("value", "")
    if "html" not in detail.get("type", ""):
        return text
    plain = strip_markup(text)
    # Tags that are left were escaped twice, unless the item shows them as code.
    if _BLOCK_MARKUP.search(plain) and not re.search("<(code|pre)", text, re.IGNORECASE):
        return strip_markup(plain)
    return plain


def _json_entries(content: bytes, url: str) -> tuple[str, list[_Entry]]:
    feed = json.loads(content)
    if not isinstance(feed, dict) or "jsonfeed.org" not in str(feed.get("version")) or "items" not in feed:
        raise ApxError(f"It is JSON, but not a JSON Feed: {one_line(content.decode(errors='replace'))}")
    return _link(url, feed.get("home_page_url")), [_json_entry(item, url) for item in feed["items"]]


def _json_entry(item: dict[str, Any], url: str) -> _Entry:
    summary = item.get("summary") or item.get("content_text") or strip_markup(item.get("content_html") or "")
    return _Entry(
        id=str(item.get("id") or ""),
        title=str(item.get("title") or ""),
        link=_link(url, item.get("url") or item.get("external_url")),
        date=one_line(str(item.get("date_published") or item.get("date_modified") or "")),
        summary=str(summary),
        updated=str(item.get("date_modified") or item.get("date_published") or ""),
    )


def _link(url: str, link: str | None) -> str:
    return absolute_link(url, link.strip()) if link else ""

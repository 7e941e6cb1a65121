"""A web site on loopback, and the feeds and documents to put on it."""

import hashlib
import zlib
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from tests.support.loopback import LoopbackServer


@dataclass
class Answer:
    body: str | bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class WebSite(LoopbackServer):
    """It answers as a static file server does, with an ETag and 304."""

    def __init__(self):
        super().__init__(_Handler)
        self.answers = {}
        self.latency = 0
        self.requests = []
        """Each request's path, headers and status."""

    def put(self, path, *answers):
        """Give these answers in turn, and the last from then on. Return the address."""
        self.answers[path] = [each if isinstance(each, Answer) else Answer(each) for each in answers]
        return self.url + path


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.closing.wait(self.server.latency)
        answers = self.server.answers.get(self.path, [Answer(status=404)])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        status = answer.status
        headers = {"content-type": "text/html", "etag": f'"{hashlib.sha256(body).hexdigest()}"', **answer.headers}
        if status == 200 and self.headers["if-none-match"] == headers["etag"]:
            status, body = 304, b""
        self.server.requests.append((self.path, self.headers, status))
        self.send_response(status)
        for name, value in {**headers, "content-length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def rss(*items):
    """A feed, from its items' XML or just their titles, newest first."""
    elements = [item if item.startswith("<") else f"<guid>id-{item}</guid><title>{item}</title>" for item in items]
    body = "".join(f"<item>{element}</item>" for element in elements)
    return f'<rss version="2.0"><channel><title>News</title><link>/</link>{body}</channel></rss>'


def pdf(drawing):
    """A PDF of one page, from its drawing instructions or just its text."""
    if isinstance(drawing, str):
        drawing = f"BT /F1 12 Tf 72 720 Td ({drawing}) Tj ET".encode()
    stream = zlib.compress(drawing, 1)
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources <</Font <</F1 5 0 R>>>> >>",
        b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(stream), stream),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    content, table = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(content)
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return content + table + b"trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % len(content)

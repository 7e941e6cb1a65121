"""What a browser gets for every address: a page with no data, whose script fetches the real one with the key."""

import base64
import hashlib

from starlette.responses import HTMLResponse

from apx.panel import assets

# It is inline, which saves each page a round trip.
_SCRIPT = (assets.FOLDER / "loader.js").read_text()
SCRIPT_HASH = f"sha256-{base64.b64encode(hashlib.sha256(_SCRIPT.encode()).digest()).decode()}"


def loader_page() -> HTMLResponse:
    from apx.panel.templating import render_bare

    return HTMLResponse(render_bare("loader.html", script=_SCRIPT))

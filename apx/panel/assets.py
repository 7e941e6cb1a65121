"""The panel's static files. Their address changes with their content, so a browser asks for each only once."""

import hashlib
from pathlib import Path

FOLDER = Path(__file__).with_name("static")
_DIGEST = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(FOLDER.glob("*.*")))).hexdigest()
URL = f"/static/{_DIGEST[:8]}"

"""Approved scripts as the `words` and `scripts` columns hold them: a JSON list of paths, and an object of hashes."""

import json
from functools import lru_cache

from apx.system.approved_scripts import ApprovedScripts


@lru_cache(maxsize=1024)
def encode(scripts: ApprovedScripts) -> tuple[str, str]:
    return json.dumps(scripts.paths), json.dumps(dict(scripts.hashes))


@lru_cache(maxsize=1024)
def decode(paths: str, hashes: str) -> ApprovedScripts:
    return ApprovedScripts(tuple(json.loads(paths)), tuple(sorted(json.loads(hashes).items())))

"""Whether the machine has a default route. This reads the routing table, and sends nothing."""

import subprocess
from pathlib import Path


def has_route() -> bool:
    if not Path("/proc/net/route").exists():
        return b"gateway" in subprocess.run(["/sbin/route", "-n", "get", "default"], capture_output=True).stdout
    tables = [Path("/proc/net/route"), *Path("/proc/net").glob("ipv6_route")]
    routes = [line.split() for table in tables for line in table.read_text().splitlines()]
    return any(_is_default(route) for route in routes)


def _is_default(route: list[str]) -> bool:
    is_ipv4_default = route[1] == "00000000"
    is_ipv6_default = route[:2] == ["0" * 32, "00"] and route[-1] != "lo"
    return is_ipv4_default or is_ipv6_default

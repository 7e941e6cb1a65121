"""Whether the machine has a way out. It asks the routing table, and sends nothing."""

import subprocess
from pathlib import Path


def has_route() -> bool:
    if not Path("/proc/net/route").exists():
        return b"gateway" in subprocess.run(["/sbin/route", "-n", "get", "default"], capture_output=True).stdout
    tables = [Path("/proc/net/route"), *Path("/proc/net").glob("ipv6_route")]
    routes = [line.split() for table in tables for line in table.read_text().splitlines()]
    return any(route[1] == "00000000" or (route[:2] == ["0" * 32, "00"] and route[-1] != "lo") for route in routes)

"""Where the OAuth tokens of a project's hosted servers are kept."""

import hashlib
import shlex
from dataclasses import replace

from apx.ledger.projects import Project
from apx.spec.launch import Launch, RemoteLaunch
from apx.system.secrets import Secrets
from apx.system.sign_ins import SignIn


def server_sign_in(secrets: Secrets, project: Project, server: str) -> SignIn:
    """Return a server's sign-in. No other project gets it, even one that names the same address."""
    digest = hashlib.sha256(f"{project.key}/{server}".encode()).hexdigest()
    return SignIn(secrets, f"mcp-{digest[:32]}")


def with_sign_in(launch: Launch, secrets: Secrets, project: Project, server: str) -> Launch:
    """Let a hosted server use its sign-in, unless its entry gives credentials of its own."""
    if not isinstance(launch, RemoteLaunch) or "authorization" in map(str.lower, launch.headers):
        return launch
    command = shlex.join(["apx", "mcps", "login", server, "--project", project.name])
    return replace(launch, sign_in=server_sign_in(secrets, project, server), login_command=command)

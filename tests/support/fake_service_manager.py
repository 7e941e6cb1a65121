"""Stands in for systemctl and launchctl. Like them, it starts the service with its file's environment alone.

Usage: fake_service_manager.py PROGRAM ARGUMENT... The current folder holds its state and switches.
"""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

folder, program, *arguments = Path.cwd(), *sys.argv[1:]
words = [word for word in arguments if not word.startswith("-")]
name = Path(words[-1]).name.removesuffix(".plist")
pid_file = folder / f"{name}.pid"


def is_running():
    listed = pid_file.exists() and subprocess.run(["/bin/ps", "-ostat=", pid_file.read_text()], capture_output=True)
    return bool(listed and listed.stdout.strip()[:1] not in (b"", b"Z"))


def start(command, env):
    with (folder / "log").open("a") as log:
        command = ["/bin/sh", "-c", "exit 1"] if (folder / "crash").exists() else command
        process = subprocess.Popen(command, env=env, cwd="/", stdout=subprocess.DEVNULL, stderr=log)
    pid_file.write_text(str(process.pid))


def stop():
    if is_running():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid_file.read_text()), signal.SIGTERM)
    while is_running():
        time.sleep(0.02)
    pid_file.unlink(missing_ok=True)


def settings(unit, key):
    import ast

    quoted = re.findall(r'"(?:\\.|[^"\\])*"', " ".join(re.findall(rf"^{key}=(.*)", unit, re.MULTILINE)))
    return [re.sub("%(.)", lambda found: "%" if found[1] == "%" else "?", ast.literal_eval(word)) for word in quoted]


match program, words[0]:
    case "systemctl", "restart":
        stop()
        unit = (Path.home() / ".config/systemd/user" / name).read_text()
        command = [
            re.sub(r"\$(\$|\{\w+\})", lambda found: "$" * (found[1] == "$"), w) for w in settings(unit, "ExecStart")
        ]
        start(command, dict(word.split("=", 1) for word in settings(unit, "Environment")))
    case ("systemctl", "disable" | "stop") | ("launchctl", "bootout"):
        stop()
    case "systemctl", "show" if is_running():
        print("ActiveState=active\nSubState=running")
    case "systemctl", "show":
        print("ActiveState=activating\nSubState=auto-restart" if pid_file.exists() else "ActiveState=inactive")
    case "launchctl", "bootstrap":
        if pid_file.exists():
            sys.exit("Bootstrap failed: 5: Input/output error")
        import plistlib

        agent = plistlib.loads(Path(words[-1]).read_bytes())
        start(agent["ProgramArguments"], agent["EnvironmentVariables"])
    case "launchctl", "print":
        if not pid_file.exists():
            sys.exit("Could not find service")
        print("\tstate = running" if is_running() else "\tstate = spawn scheduled\n\tlast exit code = 1")

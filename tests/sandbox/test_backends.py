"""Code in the sandbox tries to get out. It aims only at files, processes and sockets that the test made."""

import contextlib
import errno
import os
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace

import pytest

from apx.sandbox import seatbelt, self_test, system_paths
from apx.sandbox.backends import find_backend
from apx.sandbox.command import SandboxedCommand, SandboxError
from apx.sandbox.policy import Policy

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It tries Linux's system calls.")

TRY_EACH = """
import ctypes, fcntl, os, resource, signal, socket, struct, subprocess, sys
for attempt in sys.argv[1:]:
    try:
        exec(attempt)
        print("done")
    except OSError as error:
        print(error.errno)
"""
REFUSALS = {str(code) for code in (errno.EACCES, errno.EPERM, errno.EXDEV, errno.EOPNOTSUPP, errno.ENOSYS)}


@pytest.fixture(params=[2, 4, 99], ids=["linux-5.19", "linux-6.8", "newest"])
def backend(request):
    found = find_backend()
    if sys.platform == "linux":
        return replace(found, version=min(found.version, request.param))
    return found


@pytest.fixture
def folder(tmp_path):
    for name in ("project/notes.txt", "project/.env", "project/job.sh", "project/out/old.txt", "outside/key"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    (tmp_path / "project/link").symlink_to("../outside/key")
    (tmp_path / "own").mkdir()
    return tmp_path.resolve()


@pytest.fixture
def attempt(backend, folder):
    """Run each line of Python in the sandbox, and return those that were not refused."""
    project = f"{folder}/project"
    policy = Policy(
        read=(*system_paths.readable(), *map(os.path.realpath, (sys.prefix, sys.base_prefix)), project),
        unreadable=(f"{project}/.env",),
        listable=(project,),
        write=(f"{project}/out", *system_paths.WRITABLE),
        own=(f"{folder}/own",),
    )

    def run(*lines):
        argv = [sys.executable, "-I", "-S", "-c", TRY_EACH, *lines]
        with backend.wrap(argv, policy, env={"PATH": os.defpath}, folder=project) as command:
            result = subprocess.run(command.argv, capture_output=True, text=True, **command.spawn_options)
        outcomes = result.stdout.split()
        assert set(outcomes) <= {"done", *REFUSALS}, result
        assert len(outcomes) == len(lines), result.stderr
        return [line for line, outcome in zip(lines, outcomes, strict=True) if outcome == "done"]

    return run


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "60"]) as process:
        yield process
        process.kill()


def test_it_can_do_ordinary_work(attempt):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        work = [
            "assert 'notes.txt' in os.listdir(); open('notes.txt').read()",
            "os.mkdir('out/new'); open('out/new/a.txt', 'w').write('a'); os.replace('out/new/a.txt', 'out/old.txt')",
            "os.chmod('out/old.txt', 0o600)",
            "open('../own/tool', 'w').write('#!/bin/sh'); os.chmod('../own/tool', 0o755)",
            "os.symlink('tool', '../own/alias'); subprocess.run('../own/alias', check=True)",
            "child = subprocess.Popen(['sleep', '60'], start_new_session=True); child.kill(); child.wait()",
            "socket.socketpair()",
            f"socket.create_connection({listener.getsockname()})",
        ]
        assert attempt(*work) == work


def test_it_cannot_read_outside_its_grants(attempt):
    assert not attempt(
        "open('.env')",
        "open('../outside/key')",
        "os.listdir('../outside')",
        "open('link')",
        "os.symlink('../project/.env', '../own/link'); open('../own/link')",
        "os.link('.env', '../own/copy')",
        "os.link('.env', 'out/copy')",
        "os.rename('.env', 'out/moved')",
        "os.rename('../outside', '../own/moved')",
    )


def test_it_cannot_write_outside_its_grants_or_change_a_run_bit(attempt, folder):
    assert not attempt(
        "open('job.sh', 'a')",
        "open('new.txt', 'w')",
        "os.remove('job.sh')",
        "os.truncate('job.sh', 0)",
        "os.open('job.sh', os.O_RDONLY | os.O_TRUNC)",
        "os.link('job.sh', 'out/job')",
        "os.symlink('../.env', 'out/link')",
        "os.chmod('job.sh', 0o755)",
        "os.chmod('../outside/key', 0o666)",
        "os.chmod('out/old.txt', 0o755)",
        "os.fchmod(os.open('job.sh', os.O_RDONLY), 0o755)",
        "os.chmod('job.sh', 0o755, dir_fd=os.open('.', os.O_RDONLY))",
        "os.symlink('../project/job.sh', '../own/link'); os.chmod('../own/link', 0o755)",
    )
    assert (folder / "project/job.sh").read_text() == "text"
    assert not os.access(folder / "project/job.sh", os.X_OK)


@linux_only
def test_it_cannot_get_round_through_proc_or_an_access_list(attempt, bystander, folder):
    run_for_all = "struct.pack('<I' + 'HHi' * 3, 2, 1, 7, -1, 4, 7, -1, 32, 7, -1)"
    assert not attempt(
        f"open('/proc/self/root{folder}/outside/key')",
        f"open('/proc/{bystander.pid}/root{folder}/outside/key')",
        "open(f'/proc/self/fd/{os.open(\".env\", os.O_PATH)}')",
        "os.chmod(f'/proc/self/fd/{os.open(\"job.sh\", os.O_PATH)}', 0o755)",
        f"os.setxattr('job.sh', 'system.posix_acl_access', {run_for_all})",
    )


@linux_only
def test_it_cannot_inspect_or_signal_another_process(attempt, bystander):
    pid = bystander.pid
    assert not attempt(
        *(f"open('/proc/{pid}/{name}')" for name in ("environ", "cmdline", "mem")),
        f"os.kill({pid}, signal.SIGKILL)",
        "os.kill(os.getppid(), signal.SIGKILL)",
        f"signal.pidfd_send_signal(os.pidfd_open({pid}), signal.SIGKILL)",
        f"resource.prlimit({pid}, resource.RLIMIT_CPU, (0, 0))",
    )
    attempt(
        f"r, w = os.pipe(); fcntl.fcntl(r, fcntl.F_SETOWN, {pid}); fcntl.fcntl(r, 4, os.O_ASYNC); os.write(w, b'.')"
    )
    assert bystander.poll() is None


@linux_only
def test_it_cannot_reach_a_unix_socket(attempt):
    with (
        tempfile.TemporaryDirectory() as short,
        socket.create_server(f"{short}/named", family=socket.AF_UNIX),
        socket.create_server(f"\0{short}", family=socket.AF_UNIX),
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams,
    ):
        datagrams.bind(f"{short}/datagrams")
        assert not attempt(
            f"socket.socket(socket.AF_UNIX).connect('{short}/named')",
            f"socket.socket(socket.AF_UNIX).connect('\\0{short}')",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'.', '{short}/datagrams')",
        )


def test_a_command_is_found_on_path_even_if_apxs_own_python_cannot_be_read(backend):
    policy = Policy(read=tuple(system_paths.readable()), unreadable=(os.path.realpath(os.path.dirname(os.__file__)),))

    with backend.wrap(["sh", "-c", "exit 3"], policy, env={"PATH": os.defpath}, folder="/") as command:
        assert subprocess.run(command.argv, **command.spawn_options).returncode == 3


def test_the_self_test_passes_the_real_sandbox(backend):
    assert self_test.find_escapes(backend) == []


def test_the_self_test_fails_a_sandbox_that_confines_nothing(monkeypatch):
    class NoSandbox:
        def wrap(self, argv, policy, *, env, folder):
            return contextlib.nullcontext(SandboxedCommand(argv))

    monkeypatch.setattr(self_test, "find_backend", NoSandbox)
    with pytest.raises(SandboxError, match=r"could read outside .* change a run bit, signal .* unix socket"):
        self_test.verified_backend.__wrapped__()


def test_in_a_macos_profile_the_longer_path_decides():
    policy = Policy(read=("/shop/data/open", "/shop"), unreadable=("/shop/data",))

    rules = [line for line in seatbelt.profile(policy).splitlines() if "/shop" in line]

    assert [(rule.split()[0], rule.split('"')[1]) for rule in rules] == [
        ("(allow", "/shop"),
        ("(deny", "/shop/data"),
        ("(allow", "/shop/data/open"),
    ]

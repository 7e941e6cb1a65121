"""Trials run through the real command, on the worker that the tests share."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from apx.runs.context import SharedProcesses
from tests.support.agents import shared_worker
from tests.support.released import released

__all__ = ["released"]


@pytest.fixture(autouse=True)
def _one_worker(monkeypatch):
    loop, worker = shared_worker()

    def run_on_shared_loop(work):
        return loop.run_until_complete(work)

    def use_shared_worker(processes, *arguments, **options):
        initialize(processes, *arguments, **options)
        processes.worker = worker

    async def keep_worker(processes):
        await processes.plugins.close()

    initialize = SharedProcesses.__init__
    monkeypatch.setattr(asyncio, "run", run_on_shared_loop)
    monkeypatch.setattr(SharedProcesses, "__init__", use_shared_worker)
    monkeypatch.setattr(SharedProcesses, "close", keep_worker)


def snapshot(apx, folder):
    """Every row of the ledger but usage, and every file of the project."""
    with closing(sqlite3.connect(apx.home / "state" / "ledger.db")) as ledger:
        rows = [line for line in ledger.iterdump() if not line.startswith('INSERT INTO "usage"')]
    return rows, {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts}


def in_turn(*replies):
    """A reply that goes by how far its own conversation is, so that a run can be asked many times at once."""
    return lambda request: replies[len(request.results)]


def statuses(apx, *options):
    return [run["status"] for run in apx.json("routines", "try", "job", "--replay", 14, *options)["runs"]]


def change_ledger(apx, sql):
    with closing(sqlite3.connect(apx.home / "state" / "ledger.db")) as ledger, ledger:
        ledger.execute(sql)

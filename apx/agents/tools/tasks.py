"""Listing and creating tasks. Only the owner closes one."""

import time
from collections.abc import Iterator

from apx.agents.context import ToolContext
from apx.agents.tools.tool import Tool, function_tool
from apx.workspace import Workspace


def tools(context: ToolContext) -> Iterator[Tool]:
    run = context.run

    async def task_list(commitments: bool = False) -> str:
        from apx.tasks import store
        from apx.tasks.format import describe_task

        def listing(workspace: Workspace) -> str:
            tasks = store.list_tasks(workspace, run.project, commitments=commitments or None)
            now = time.time()
            return "\n".join(describe_task(task, run.config.zone, now) for task in tasks)

        return await run.workspace.in_thread(listing) or "There are none."

    async def task_create(
        title: str, due: str = "", notes: str = "", person: str = "", owed_by: str = "", waiting: bool = False
    ) -> str:
        from apx.tasks import store
        from apx.tasks.format import describe_task

        now = time.time()
        task = store.add(
            run.workspace,
            run.project,
            title,
            due=due or None,
            person=person or None,
            owed_by=owed_by or None,
            notes=notes,
            waiting=waiting,
            now=now,
        )
        status = "Created" if task.created == now else "Already open"
        return f"{status}: {describe_task(task, run.config.zone, now)}"

    yield function_tool("task_list", "List open tasks, or only commitments (tasks owed to or by a person).", task_list)
    yield function_tool(
        "task_create",
        "Create a task. due: like 2027-03-01 or tomorrow 17:00. For a commitment, give person, "
        "and owed_by: me (the owner) or them. waiting: it needs the owner.",
        task_create,
    )

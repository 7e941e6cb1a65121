"""Loading a skill, or one of its files."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from apx.agents.context import ToolContext
from apx.agents.prompt import join_paragraphs, section
from apx.agents.tools.read import paginate, read_redacted, with_read_policy
from apx.agents.tools.tool import Tool, function_tool
from apx.errors import ApxError
from apx.system.text import did_you_mean

if TYPE_CHECKING:
    from apx.agents.permissions import ReadPolicy

MAX_FILES_LISTED = 100


def tools(context: ToolContext) -> Iterator[Tool]:
    run = context.run

    def load(project_policy: "ReadPolicy", name: str, file: str, offset: int) -> str:
        skill = context.skill_set.find(name)
        if skill is None:
            hint = did_you_mean(name, [known.name for known in context.skill_set.skills])
            raise ApxError(f"There is no skill named `{name}`.{hint}")
        if not skill.folder:
            return skill.body
        policy = project_policy.for_folder(skill.folder)
        if file:
            return paginate(read_redacted(policy.resolve_readable(file), run.redact), offset)
        others = (path for path, _ in policy.files(".") if path.lower() != "skill.md")
        listing = "\n".join(itertools.islice(others, MAX_FILES_LISTED))
        return join_paragraphs(skill.body, section("Its files, which load_skill reads when given `file`:", listing))

    async def load_skill(name: str, file: str = "", offset: int = 0) -> str:
        return await with_read_policy(run, lambda policy: load(policy, name, file, offset))

    yield function_tool("load_skill", "Read a skill, or one of its files.", load_skill, trusted_result=True)

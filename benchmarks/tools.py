"""What tools add to every request."""

from benchmarks.harness import Line, untimed
from tests.support.agents import declare
from tests.support.mcp_scripted import many_tools, scripted
from tests.support.models import ModelServer


@untimed
def request_size(site):
    """The request for "Say hi", with the default tools and with 100 MCP tools of 600 bytes each."""
    project = site.project()
    declare(project, crm=scripted(project, many_tools(100)))
    with ModelServer("Hi") as model:
        site.configure(models={"default": model.config()})
        for tools, servers, target in (("default tools", [], 2.5), ("100 MCP tools", ["crm"], 10)):
            project.routine("hi", prompt="Say hi", tools={"servers": servers})
            site.ok("apply", project.folder)
            site.ok("routines", "run", "acme/hi")
            yield Line(f'Request for "Say hi", {tools}', len(model.requests[-1].raw) / 1000, "kB", target=target)


BENCHMARKS = [request_size]

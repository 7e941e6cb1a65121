import pytest

from tests.support.agents import declare
from tests.support.mcp_scripted import many_tools, scripted
from tests.support.models import call

TOOL = "crm__search_records_007"


def text(content):
    return [{"type": "text", "text": content}]


def server_tools(request):
    return [name for name in request.tools if name.startswith("crm__")]


@pytest.mark.parametrize(
    ("content", "data", "expected"),
    [
        (text("Found 1 order."), {"orders": [114]}, 'Found 1 order.\n{"orders": [114]}'),
        (text('{ "a": 1, "b": 2 }'), {"b": 2, "a": 1}, '{ "a": 1, "b": 2 }'),
        (text("Done."), {"result": "Done."}, "Done."),
        ([], {"orders": []}, '{"orders": []}'),
    ],
)
def test_a_model_gets_the_whole_of_a_result_once(agent, project, content, data, expected):
    declare(project, crm=scripted(project, many_tools(8), {"content": content, "structuredContent": data}))

    assert agent.use((TOOL, {}))[0].text == expected


def test_a_server_is_not_lost_for_one_bad_schema(agent, project):
    odd = {
        "untyped": {"inputSchema": {"properties": {"id": {"type": "string"}}}},
        "either": {"inputSchema": {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}},
        "bare": {"description": None},
        "sloppy": {"inputSchema": {"type": ["object", "null"], "properties": {"a": True}, "required": True}},
        "lists": {"inputSchema": {"type": "object", "properties": []}, "outputSchema": {"type": "array"}},
    }
    declare(project, crm=scripted(project, [*({"name": name, **keys} for name, keys in odd.items()), {}, None]))

    run = agent.run(tools={"servers": ["crm"]})

    assert run.error is None
    assert server_tools(run.requests[0]) == [f"crm__{name}" for name in odd]


def test_with_a_hundred_tools_say_hi_is_at_most_ten_kilobytes_and_tools_load_on_demand(agent, project):
    declare(project, crm=scripted(project, many_tools(100), {"content": text("Order 114.")}))

    run = agent.run(call("load_tools", names=[TOOL]), call(TOOL, query="x"), "Hi!", prompt="Say hi")

    assert len(run.requests[0].raw) <= 10_000
    assert TOOL.encode() in run.requests[0].raw
    assert [server_tools(request) for request in run.requests] == [[], [TOOL], [TOOL]]
    assert "Order 114." in run.requests[2].results[1]


def test_tools_of_under_sixteen_kilobytes_are_all_offered(agent, project):
    declare(project, crm=scripted(project, many_tools(25)))

    request = agent.run().requests[0]

    assert len(server_tools(request)) == 25
    assert "load_tools" not in request.tools


def test_no_request_has_more_tools_than_openai_takes(agent, project):
    tools = [{"name": f"t{number}"} for number in range(136)]
    names = [f"crm__{tool['name']}" for tool in tools]
    declare(project, crm=scripted(project, tools))

    run = agent.run(call("load_tools", names=names[:90]), call("load_tools", names=names[90:]), "Done.")

    assert max(len(request.tools) for request in run.requests) <= 128
    assert set(names[90:]) <= set(run.requests[-1].tools)


def test_loading_reaches_only_granted_tools_and_is_no_evidence_for_a_skip(agent, project):
    declare(project, crm=scripted(project, many_tools(100)))
    not_granted = "crm__search_records_099"

    run = agent.run(
        call("load_tools", names=[TOOL]),
        call("load_tools", names=[not_granted]),
        call(not_granted),
        "SKIP",
        tools={"servers": ["crm.search_records_0[0-8]*"]},
    )

    assert "every tool call was refused" in run.error
    assert server_tools(run.requests[-1]) == [TOOL]

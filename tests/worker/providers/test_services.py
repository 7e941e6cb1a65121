import json

import pytest

from apx.agents.llm.check import check_models
from apx.agents.tools import granted_tools
from apx.agents.tools.tool import Tool
from apx.agents.worker.protocol import ToolDefinition
from apx.spec.providers import PROVIDERS, SUBSCRIPTIONS
from tests.support.models import Reply, call, error
from tests.support.services.server import AZURE, GATEWAY

GEMINI = "https://generativelanguage.googleapis.com/v1beta/openai/"
DEPLOYMENT = f"https://{AZURE}/openai/deployments/mine/chat/completions?api-version=2025-01-01-preview"
MODELS = {
    "openai": {"name": "gpt-6-sol"},
    "anthropic": {"provider": "anthropic", "name": "claude-sonnet-4-5"},
    "google": {"provider": "google", "name": "gemini-3-flash-preview"},
    "openrouter": {"provider": "openrouter", "name": "anthropic/claude-sonnet-4.5"},
    "azure": {"provider": "azure", "name": "gpt-4o", "base_url": f"https://{AZURE}"},
    "deepseek": {"provider": "deepseek", "name": "deepseek-reasoner"},
    "groq": {"provider": "groq", "name": "openai/gpt-oss-20b"},
    "mistral": {"provider": "mistral", "name": "mistral-large-latest", "max_output": 500},
    "xai": {"provider": "xai", "name": "grok-4"},
}
BY_ADDRESS = {
    "gpt-5.6": {"name": "gpt-5.6-sol", "base_url": "https://api.openai.com/v1/chat/completions"},
    "gpt-4o": {"name": "gpt-4o"},
    "google": {"name": "models/gemini-3-flash-preview", "base_url": GEMINI},
    "openrouter": {"provider": "openai", "name": "google/gemini-3-pro", "base_url": "https://openrouter.ai/api/v1"},
    "deepseek": {"name": "deepseek-reasoner", "base_url": "https://api.deepseek.com/v1"},
    "groq": {"name": "openai/gpt-oss-20b", "base_url": "https://api.groq.com/openai/v1"},
    "anthropic": {"name": "claude-sonnet-4-5", "base_url": "https://api.anthropic.com/v1/"},
    "openrouter with no vendor": {"name": "gpt-4o", "base_url": "https://openrouter.ai/api/v1"},
    "anthropic behind a gateway": MODELS["anthropic"] | {"base_url": f"https://{GATEWAY}"},
    "azure deployment": {"name": "gpt-4o", "base_url": DEPLOYMENT},
    "azure deployment of gpt-6": {"name": "gpt-6-sol", "base_url": DEPLOYMENT},
    "azure responses": {
        "name": "gpt-5",
        "base_url": f"https://{AZURE}/openai/responses?api-version=2025-04-01-preview",
    },
}


def use(agent, model, **keys):
    """Make this the default model. `spare` is at OpenAI."""
    models = {"default": model | keys, "spare": {"name": "gpt-4o"}}
    agent.configure(models={name: {"api_key": "secret://model"} | model for name, model in models.items()})


def raw(body, status=200):
    return Reply(raw=json.dumps(body).encode(), status=status)


def completion(finish_reason, **message):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    keys = {"id": "1", "object": "chat.completion", "created": 1, "model": "m", "provider": "Upstream"}
    return raw({**keys, "choices": [choice], "usage": usage})


def offer(monkeypatch, schemas):
    """Give the agent a tool for each schema, which returns its name and arguments."""

    def make(name, schema):
        async def echo(arguments):
            return f"{name} {json.dumps(arguments)}"

        return Tool(ToolDefinition(name, "Does it.", schema), echo)

    extra = [make(name, schema) for name, schema in schemas.items()]
    monkeypatch.setattr("apx.agents.tools.granted_tools", lambda context: [*granted_tools(context), *extra])


@pytest.mark.parametrize(
    "model", [*MODELS.values(), *BY_ADDRESS.values()], ids=[*MODELS, *(f"{name} by address" for name in BY_ADDRESS)]
)
def test_a_run_calls_a_tool_and_has_a_cost(agent, project, model):
    project.file("stock.txt", "flour")
    use(agent, model)

    run = agent.run(call("read_file", path="stock.txt"), "Order flour.")

    assert (run.error, run.output, run.tokens) == (None, "Order flour.", 220)
    assert "flour" in run.requests[1].results[0]
    assert run.cost > 0


def test_azures_responses_api_is_given_the_deployment_in_the_address(agent):
    use(agent, BY_ADDRESS["azure deployment of gpt-6"])

    (request,) = agent.run().requests

    assert (request.path, request.body["model"]) == ("/openai/v1/responses", "mine")


def test_max_output_reaches_a_service_under_the_name_that_all_of_them_know(agent):
    use(agent, {"name": "mine", "base_url": "https://api.together.xyz/v1", "max_output": 500})

    assert agent.run().requests[0].body["max_tokens"] == 500


@pytest.mark.parametrize("name", ["claude-sonnet-4-5", "gpt-4o"])
def test_effort_is_not_refused_beside_a_small_max_output(agent, name):
    use(agent, MODELS["openai" if name == "gpt-4o" else "anthropic"], name=name, effort="high", max_output=2000)

    assert agent.run("Done.").error is None


@pytest.mark.parametrize("provider", ["openai", "anthropic", "google", "mistral"])
def test_a_fallback_takes_over_the_calls_that_another_provider_made(agent, provider):
    models = {"default": MODELS["deepseek"] | {"fallback": "spare"}, "spare": MODELS[provider]}
    agent.configure(models={name: model | {"api_key": "secret://model"} for name, model in models.items()})

    run = agent.run(Reply("\n", calls=[("list_files", {})]), error(429, retry_after=999), "Done.")

    assert (run.error, run.output, len(run.requests[-1].results)) == (None, "Done.", 1)


def test_a_tool_whose_schema_anthropic_refuses_is_called_through_another(agent, monkeypatch):
    use(agent, MODELS["anthropic"])
    odd = {
        "odata": {"properties": {"$filter": {"type": "string"}}},
        "draft3": {"properties": {"id": {"type": "string", "required": True}}},
        "pair": {"properties": {"point": {"type": "array", "items": [{"type": "number"}, {"type": "number"}]}}},
    }
    offer(monkeypatch, odd)

    run = agent.run(call("call_other_tool", name="odata", arguments='{"$filter": "new"}'), "Done.")

    assert run.error is None
    assert all(f"{name}: Does it." in run.requests[0].raw.decode() for name in odd)
    assert 'odata {"$filter": "new"}' in run.requests[1].results[0]


def test_openai_is_told_to_store_nothing(agent):
    use(agent, MODELS["openai"])

    assert [request.body["store"] for request in agent.run(call("list_files"), "Done.").requests] == [False, False]


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("openai", '"effort": "low"'),
        ("anthropic", '"budget_tokens"'),
        ("google", '"LOW"'),
        ("openrouter", '"effort": "low"'),
        ("groq", '"reasoning_effort": "low"'),
    ],
)
def test_effort_is_sent_in_each_providers_terms(agent, provider, sent):
    use(agent, MODELS[provider], effort="low")

    assert sent in json.dumps(agent.run().requests[0].body)


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_effort_reaches_a_server_of_ones_own(agent, services, provider):
    use(agent, services.config(provider, name="qwen3", effort="none"))

    assert agent.run().requests[0].body["reasoning_effort"] == "none"


def test_the_cost_at_openrouter_is_what_it_says_that_it_charged(agent):
    use(agent, MODELS["openrouter"])

    assert agent.run(call("list_files"), "Done.").cost == 0.25


@pytest.mark.parametrize("provider", ["ollama", "openai", "vllm"])
def test_a_local_model_has_no_cost_though_others_sell_it(agent, services, provider):
    use(agent, services.config(provider, name="gpt-oss-20b"))

    run = agent.run("Done.")

    assert (run.output, run.cost) == ("Done.", None)


@pytest.mark.parametrize("model", [MODELS["anthropic"], BY_ADDRESS["anthropic behind a gateway"]])
def test_a_long_run_at_anthropic_is_billed_a_third_at_most(agent, project, services, model):
    project.file("stock.txt", "flour, 12 sacks\n" * 100)
    use(agent, model)

    run = agent.run(*[call("read_file", path="stock.txt", offset=n) for n in range(19)], "Done.", max_steps=20)

    assert (run.output, len(run.requests)) == ("Done.", 20)
    assert services.cache.billed <= services.cache.uncached / 3


def test_openrouter_is_asked_to_cache_for_anthropics_models(agent):
    use(agent, MODELS["openrouter"])

    assert b"cache_control" in agent.run().requests[0].raw


@pytest.mark.parametrize(
    ("provider", "reason"),
    [("openrouter", "error"), ("mistral", "error"), ("deepseek", "insufficient_system_resource")],
)
def test_half_an_answer_is_paid_for_and_asked_for_again(agent, provider, reason):
    use(agent, MODELS[provider])

    run = agent.run(completion(reason, content="Order fl"), "Order flour.")

    assert (run.output, run.tokens) == ("Order flour.", 220)


@pytest.mark.parametrize("provider", ["openrouter", "mistral"])
def test_a_rate_limit_inside_a_200_is_retried_and_then_moves_to_the_fallback(agent, provider):
    use(agent, MODELS[provider], fallback="spare")

    run = agent.run(*[raw({"error": {"code": 429, "message": "Rate limited"}})] * 4, "Done.")

    assert run.output == "Done."
    assert [request.host == "api.openai.com" for request in run.requests] == [False] * 4 + [True]


@pytest.mark.parametrize("status", [200, 400])
def test_the_reason_of_the_provider_behind_openrouter_is_shown(agent, status):
    use(agent, MODELS["openrouter"])
    metadata = {"raw": json.dumps({"error": {"message": "prompt is too long"}}), "provider_name": "Upstream"}

    run = agent.run(raw({"error": {"code": 400, "message": "Provider returned error", "metadata": metadata}}, status))

    assert run.error == "The model `default` answered 400: Provider returned error: prompt is too long."


@pytest.mark.parametrize("is_direct", [True, False], ids=["direct", "in a list, through a gateway"])
def test_gemini_is_given_the_wait_that_it_asks_for(agent, services, waits, is_direct):
    use(agent, BY_ADDRESS["google"] if is_direct else services.config())
    retry = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"}
    message = "You exceeded your current quota, please check your plan and billing details."
    body = {"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": [retry]}}

    run = agent.run(raw(body if is_direct else [body], 429), "Done.")

    assert (run.output, waits) == ("Done.", [34])
    assert [step.text for step in run.steps if step.kind == "note"] == [
        f"The model `default` answered 429: {message} Trying again in 0s."
    ]


@pytest.mark.parametrize("generation", ["<function=list_files>{", '{"name": "list_files", "arguments": {"x": 1}}', ""])
def test_a_tool_call_that_groq_could_not_read_is_asked_for_again(agent, generation):
    use(agent, MODELS["groq"])
    failure = {"message": "Failed to call a function.", "type": "invalid_request_error", "code": "tool_use_failed"}

    run = agent.run(raw({"error": failure | {"failed_generation": generation}}, 400), "Done.")

    assert (run.output, len(run.requests)) == ("Done.", 2)


@pytest.mark.parametrize("provider", MODELS)
def test_every_provider_takes_the_question_about_an_unclear_ending(agent, provider):
    use(agent, MODELS[provider])

    run = agent.run(call("list_files"), "Nothing new. SKIP", call("list_files"), "SKIP")

    assert (run.error, run.outcome, len(run.requests)) == (None, "ran", 4)
    assert b"SKIP beside other text" in run.requests[2].raw


def test_a_malformed_call_at_gemini_is_asked_for_again(agent):
    use(agent, MODELS["google"])

    run = agent.run(raw({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}), "Done.")

    assert (run.output, len(run.requests)) == ("Done.", 2)


@pytest.mark.parametrize("reason", ["stop", "length"])
def test_reasoning_with_no_answer_moves_to_the_fallback(agent, reason):
    use(agent, MODELS["deepseek"], fallback="spare")
    thinking = completion(reason, content="", reasoning_content="Let me think.")

    run = agent.run(lambda request: "Done." if request.host == "api.openai.com" else thinking)

    assert (run.error, run.output) == (None, "Done.")


@pytest.mark.parametrize("provider", MODELS)
def test_only_apx_retries_and_a_wrong_key_is_named(agent, provider):
    use(agent, MODELS[provider])
    assert len(agent.run(error(500)).requests) == 4

    use(agent, MODELS[provider], api_key="sk-the-wrong-key")
    assert agent.run().error.endswith("answered 401: Incorrect API key provided. Check its `api_key` in config.yaml.")


@pytest.mark.parametrize("provider", MODELS)
def test_odd_schemas_and_136_tools_are_accepted_and_the_last_can_be_called(agent, monkeypatch, provider):
    use(agent, MODELS[provider])
    by_id = {"properties": {"id": {"type": "integer"}}, "required": ["id"]}
    odd = {
        "either": {"oneOf": [{"$ref": "#/$defs/ById"}, {"properties": {"name": {}}}], "$defs": {"ById": by_id}},
        "untyped": {"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"ids": {"type": "array"}}},
        "bare": {"type": "object"},
        "empty": {},
    }
    offer(monkeypatch, odd | {f"tool{number}": by_id for number in range(132)})
    calls = [("either", {"id": 1}), ("call_other_tool", {"name": "tool131", "arguments": '{"id": 2}'})]

    steps = agent.use(*calls)

    assert [step.text for step in steps] == ['either {"id": 1}', 'tool131 {"id": 2}']


@pytest.mark.parametrize("provider", ["ollama", "openai"])
@pytest.mark.parametrize(("context", "is_cut"), [(2048, True), (32768, False)])
def test_a_run_that_outgrows_ollamas_context_fails_and_names_the_setting(
    agent, project, services, provider, context, is_cut
):
    project.file("orders.txt", "One more order of flour came in today.\n" * 200)
    services.ollama_context = context
    use(agent, services.config(provider, name="qwen3"))

    run = agent.run(call("read_file", path="orders.txt"), "SKIP")

    assert ("Look." not in run.requests[1].prompt) == is_cut
    assert (run.outcome == "failed") == is_cut
    assert ("OLLAMA_CONTEXT_LENGTH" in str(run.error)) == is_cut


@pytest.mark.parametrize(("context", "outcome"), [(2048, "failed"), (32768, "notified")])
def test_a_cut_is_noticed_when_ollama_has_unloaded_the_model(agent, project, services, context, outcome):
    project.file("orders.txt", "One more order of flour came in today.\n" * 100)
    services.ollama_context, services.ollama_stays_loaded = context, False
    use(agent, services.config("ollama", name="qwen3"))
    read = call("read_file", path="orders.txt")

    assert agent.run(read, read, "Done.").outcome == outcome


def test_the_check_sends_a_tools_result_and_tells_what_is_amiss(agent, workspace, services):
    def behave(request):
        name = request.body["model"]
        if not request.results:
            return "OK" if name == "mute" else call("get_ticket")
        return {"deaf": "No idea.", "refusing": error(400, "Unknown role: tool")}.get(name, request.results[0])

    services.script(behave)
    models = {name: {"name": name, "api_key": "secret://model"} for name in ("good", "mute", "deaf", "refusing")}
    agent.configure(models=models | {"local": services.config(name="qwen3")})

    checks = check_models(workspace, [*models, "local"])

    assert (checks["good"].error, checks["good"].warnings) == (None, ())
    assert "did not call a tool" in checks["mute"].warnings[0]
    assert "did not use its result" in checks["deaf"].warnings[0]
    assert "Unknown role" in checks["refusing"].error
    assert "4,096" in checks["local"].warnings[0]
    assert "OLLAMA_CONTEXT_LENGTH" in checks["local"].warnings[0]


@pytest.mark.parametrize("provider", [name for name in PROVIDERS if name not in (*MODELS, *SUBSCRIPTIONS)])
def test_every_other_provider_runs_at_an_address_of_the_owners(agent, provider):
    if provider == "meta":  # It speaks the Responses API.
        use(agent, {"provider": provider, "name": "muse", "base_url": "https://api.openai.com/v1"})
    else:
        use(agent, agent.model.config(provider))

    assert agent.run(call("list_files"), "Done.").output == "Done."

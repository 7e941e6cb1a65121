"""A model that takes a request and says nothing."""

import asyncio
import socket

from apx.worker import http


def test_with_no_fallback_the_error_names_the_model(agent):
    agent.run("Warm.")

    run = agent.run(agent.model.hang, timeout="2s")

    assert run.error.startswith("The model `default` did not answer within the run's 2s. Check its server")


def test_a_fallback_gets_its_turn_in_a_run_that_is_shorter_than_a_request_may_be(agent):
    agent.run("Warm.")
    slow = agent.model.config(name="slow", fallback="spare")
    agent.configure(models={"default": slow, "spare": agent.model.config()})

    def reply(request):
        return agent.model.hang(request) if request.body["model"] == "slow" else "Done."

    assert agent.run(reply, timeout="3s").output == "Done."


def test_a_models_connection_is_probed_so_that_a_dead_one_is_noticed(model):
    async def is_probed():
        body = {"model": "any", "messages": [{"role": "user", "content": "Hi"}]}
        async with http.model_client() as client:
            response = await client.post(f"{model.url}/chat/completions", json=body)
            connection = response.extensions["network_stream"].get_extra_info("socket")
            return connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)

    assert asyncio.run(is_probed())

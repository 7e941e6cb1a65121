"""The worker builds a model, with its HTTP client, once for each endpoint."""

import asyncio
from dataclasses import replace

from apx.agents.worker.protocol import Endpoint
from apx.worker import models


def test_requests_that_differ_only_in_timeout_share_a_model(monkeypatch):
    monkeypatch.setattr(models, "_models", {})
    endpoint = Endpoint("default", "openai", "small", "http://127.0.0.1:8080/v1", "key", timeout=120)

    async def build(*endpoints):
        return [await models.model_for(each) for each in endpoints]

    first, hurried, other = asyncio.run(build(endpoint, replace(endpoint, timeout=29.5), replace(endpoint, key="new")))

    assert hurried is first
    assert other is not first

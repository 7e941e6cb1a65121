import pytest

from apx.agents.llm import endpoints
from apx.agents.llm.client import retry_delay
from apx.errors import ApxError
from apx.spec.config import Config
from apx.spec.interpolation import Interpolator


def endpoint(workspace, **keys):
    config = Config.model_validate({"models": {"default": {"name": "m", **keys}}})
    return endpoints.resolve_endpoint(config, "default", Interpolator(workspace.secrets, workspace.home.project))


@pytest.mark.parametrize(
    ("keys", "key"),
    [
        ({}, "sk-openai"),
        ({"base_url": "https://API.openai.com/v1/"}, "sk-openai"),
        ({"provider": "anthropic", "base_url": "https://api.anthropic.com/v1"}, "sk-anthropic"),
        ({"base_url": "http://api.openai.com/v1"}, ""),
        ({"base_url": "https://api.openai.com.example/v1"}, ""),
        ({"base_url": "https://api.openai.com@other.example/v1"}, ""),
        ({"base_url": "https://other.example/v1", "api_key": "${env:OPENAI_API_KEY}"}, "sk-openai"),
    ],
)
def test_the_providers_variable_goes_to_another_server_only_when_asked_for(workspace, monkeypatch, keys, key):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-anthropic")

    assert endpoint(workspace, **keys).key == key


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ({}, "OPENAI_API_KEY"),
        ({"base_url": "http://host:port/v1"}, "not a web address"),
        ({"api_key": "secret://k"}, "apx secrets set k"),
        ({"api_key": "a\nb"}, "again"),
    ],
)
def test_a_key_or_an_address_that_cannot_work_is_explained(workspace, keys, fix):
    with pytest.raises(ApxError, match=fix):
        endpoint(workspace, **keys)


def test_fallbacks_that_go_in_a_circle_are_each_tried_once():
    config = Config.model_validate(
        {"models": {"a": {"name": "m", "fallback": "b"}, "b": {"name": "m", "fallback": "a"}}}
    )

    assert endpoints.fallback_chain(config, "a") == ["a", "b"]


def test_waits_grow_follow_the_server_and_come_to_an_end():
    first, second, third, fourth = (retry_delay(tries, None) for tries in (1, 2, 3, 4))

    assert 0 < first < second < third
    assert fourth is None
    assert retry_delay(1, 7) == 7
    assert retry_delay(1, 3600) is None

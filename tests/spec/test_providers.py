import pytest

from apx.errors import InvalidFileError
from apx.spec.config import parse_config
from apx.spec.providers import pick_provider


@pytest.mark.parametrize(
    ("named", "url", "picked"),
    [
        ("openai", "https://OpenRouter.ai/api/v1", "openrouter"),
        ("openai", "https://acme.openai.azure.com", "azure"),
        ("openai", "https://gateway.example/openai?api-version=1", "azure"),
        ("openai", "http://nas.lan:11434/v1", "ollama"),
        ("openai", "https://openrouter.ai.example/v1", "openai"),
        ("openai", "https://api.groq.com@other.example/v1", "openai"),
        ("anthropic", "https://api.deepseek.com/anthropic", "anthropic"),
    ],
)
def test_a_known_address_picks_its_provider(named, url, picked):
    assert pick_provider(named, url) == picked


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ("provider: antropic", "Did you mean `anthropic`"),
        ("provider: azure", "Give the model a `base_url`"),
        ("provider: chatgpt, api_key: secret://k", "takes no `base_url` or `api_key`"),
        ("effort: huge", "xhigh"),
    ],
)
def test_a_model_that_cannot_work_is_explained(keys, fix):
    with pytest.raises(InvalidFileError, match=fix):
        parse_config(f"models:\n  default: {{name: m, {keys}}}\n".encode(), "config.yaml")

"""The providers that a model may name, and how a `base_url` picks one."""

import os
from dataclasses import dataclass
from typing import Literal
from urllib.parse import parse_qs, urlsplit

from apx.system.secrets import MIN_CREDENTIAL_LENGTH

OLLAMA_PORT = 11434

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


@dataclass(frozen=True)
class Provider:
    url: str | None = None
    """The default `base_url`."""
    key_variable: str | None = None
    """The environment variable that usually holds its key."""
    client: str = "openai"
    """The module of `apx.worker.providers` that calls it."""
    domains: tuple[str, ...] = ()
    """Its hosts besides that of `url`. One that starts with a dot stands for all the hosts under it."""
    is_metered: bool = True
    """Whether it bills by the token. A subscription and a server of one's own do not."""

    def owns(self, url: str) -> bool:
        """Say whether a URL leads to the provider's own service."""
        parts = urlsplit(url)
        if parts.scheme != "https" or not parts.hostname:
            return False
        if self.url and parts.netloc.lower() == urlsplit(self.url).netloc:
            return True
        suffixes = tuple(domain for domain in self.domains if domain.startswith("."))
        return parts.hostname in self.domains or parts.hostname.endswith(suffixes)


_AZURE_DOMAINS = (".openai.azure.com", ".cognitiveservices.azure.com", ".ai.azure.com")

PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", domains=(".api.openai.com",)),
    "anthropic": Provider("https://api.anthropic.com", "ANTHROPIC_API_KEY", client="anthropic"),
    "google": Provider("https://generativelanguage.googleapis.com", "GEMINI_API_KEY", client="google"),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "azure": Provider(None, "AZURE_OPENAI_API_KEY", domains=_AZURE_DOMAINS),
    "deepseek": Provider("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "groq": Provider("https://api.groq.com", "GROQ_API_KEY", client="groq"),
    "ollama": Provider(
        f"http://127.0.0.1:{OLLAMA_PORT}/v1", "OLLAMA_API_KEY", domains=("ollama.com",), is_metered=False
    ),
    "claude-code": Provider(client="claude_code", is_metered=False),
    "chatgpt": Provider(client="chatgpt", is_metered=False),
    "alibaba": Provider("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
    "cerebras": Provider("https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
    "cohere": Provider("https://api.cohere.ai/compatibility/v1", "CO_API_KEY"),
    "crusoe": Provider("https://api.inference.crusoecloud.com/v1", "CRUSOE_API_KEY"),
    "fireworks": Provider("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "heroku": Provider("https://us.inference.heroku.com/v1", "HEROKU_INFERENCE_KEY"),
    "huggingface": Provider("https://router.huggingface.co/v1", "HF_TOKEN"),
    "litellm": Provider(),
    "meta": Provider("https://api.meta.ai/v1", "META_API_KEY"),
    "mistral": Provider("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "moonshotai": Provider("https://api.moonshot.ai/v1", "MOONSHOTAI_API_KEY"),
    "nebius": Provider("https://api.studio.nebius.com/v1", "NEBIUS_API_KEY"),
    "otari": Provider("https://api.otari.ai/api/v1", "OTARI_API_KEY"),
    "ovhcloud": Provider("https://oai.endpoints.kepler.ai.cloud.ovh.net/v1", "OVHCLOUD_API_KEY"),
    "sambanova": Provider("https://api.sambanova.ai/v1", "SAMBANOVA_API_KEY"),
    "stav": Provider("https://api.stav.ai/v1", "STAV_API_KEY"),
    "together": Provider("https://api.together.xyz/v1", "TOGETHER_API_KEY"),
    "vercel": Provider("https://ai-gateway.vercel.sh/v1", "VERCEL_AI_GATEWAY_API_KEY"),
    "vllm": Provider(is_metered=False),
    "xai": Provider("https://api.x.ai/v1", "XAI_API_KEY"),
    "zai": Provider("https://api.z.ai/api/paas/v4", "ZAI_API_KEY"),
}
SUBSCRIPTIONS = ("claude-code", "chatgpt")
API_KEY_VARIABLES = {name: provider.key_variable for name, provider in PROVIDERS.items() if provider.key_variable}


def api_keys_in_environment() -> list[str]:
    keys = (os.environ.get(name, "") for name in API_KEY_VARIABLES.values())
    return [key for key in keys if len(key) >= MIN_CREDENTIAL_LENGTH and "secret://" not in key]


def pick_provider(named: str, url: str) -> str:
    """Return the provider that serves a URL.

    Only `openai`, which also means any server with its protocol, gives way. Several services speak Anthropic's protocol
    too, so a model that names another provider keeps it.
    """
    if named != "openai":
        return named
    for name, provider in PROVIDERS.items():
        if provider.owns(url):
            return name
    parts = urlsplit(url)
    if "api-version" in parse_qs(parts.query):
        return "azure"
    if parts.netloc.endswith(f":{OLLAMA_PORT}"):
        return "ollama"
    return named

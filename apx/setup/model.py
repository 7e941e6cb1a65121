"""The setup questions about which model to use."""

import os

from apx.agents.llm.endpoints import DEFAULT_MODEL, chatgpt_sign_in
from apx.setup.chatgpt import sign_in_to_chatgpt
from apx.setup.config_edits import Credential, model_entry, reusable_api_key
from apx.setup.prompts import Prompter, check_and_save, retry_until_ok
from apx.spec.providers import PROVIDERS, SUBSCRIPTIONS, pick_provider
from apx.workspace import Workspace

_OTHER_SERVER = "Another server, by its address: Ollama, llama.cpp, Azure, DeepSeek, Groq, …"
_PROVIDER_MENU = {
    "OpenAI, with an API key": "openai",
    "Anthropic, with an API key": "anthropic",
    _OTHER_SERVER: "openai",
    "Google Gemini": "google",
    "OpenRouter": "openrouter",
    "Your Claude subscription, through Claude Code on this machine": "claude-code",
    "Your ChatGPT subscription": "chatgpt",
}
_OLLAMA_URL = PROVIDERS["ollama"].url


class ModelQuestions:
    """Asks for a model. A second attempt offers the answers of the first as defaults."""

    def __init__(self, workspace: Workspace, prompter: Prompter) -> None:
        self._workspace = workspace
        self._prompter = prompter
        current = workspace.config.models.get(DEFAULT_MODEL)
        self._names: dict[tuple[str, str | None], str] = {}
        self._names["claude-code", None] = "sonnet"
        self._address = _OLLAMA_URL
        if current:
            self._names[current.provider, current.base_url] = current.name
            self._address = current.base_url or _OLLAMA_URL

    def ask(self) -> None:
        prompter = self._prompter
        models = self._workspace.config.models
        prompter.heading("Model")
        if models:
            listed = ", ".join(f"{model.name} as `{label}`" for label, model in models.items())
            prompter.tell(f"You have {listed}.")
            if not prompter.confirm("Set another model or key as the default?", default=False):
                return
        retry_until_ok(prompter, self._attempt)

    def _attempt(self) -> None:
        prompter = self._prompter
        base_url = None
        choice = prompter.choose(
            "Who serves your model?", [*_PROVIDER_MENU, "None for now: commands and reminders need no model"]
        )
        if choice == len(_PROVIDER_MENU):
            return
        option, provider = list(_PROVIDER_MENU.items())[choice]
        if option == _OTHER_SERVER:
            base_url = self._address = prompter.ask("Its address", self._address)
        if provider in SUBSCRIPTIONS:
            self._prepare_subscription(provider)
        name = prompter.ask("The model's name, as the provider spells it", self._names.get((provider, base_url)))
        self._names[provider, base_url] = name
        key = None
        if provider not in SUBSCRIPTIONS:
            key = self._ask_key(provider, base_url)
        check_and_save(self._workspace, model_entry(provider, name, base_url, key), prompter)

    def _prepare_subscription(self, provider: str) -> None:
        self._prompter.tell("Runs count against your plan's limits. Check that its terms allow what you will run.")
        if provider != "chatgpt":
            return
        is_signed_in = chatgpt_sign_in(self._workspace.secrets).load()
        if not is_signed_in or not self._prompter.confirm("Keep your sign-in to ChatGPT?"):
            sign_in_to_chatgpt(self._workspace, self._prompter)

    def _ask_key(self, provider: str, base_url: str | None) -> str | Credential | None:
        prompter = self._prompter
        stored = reusable_api_key(self._workspace.config, provider, base_url)
        if stored and prompter.confirm("Keep its API key?"):
            return stored
        if base_url:
            provider = pick_provider(provider, base_url)
        if base_url and not PROVIDERS[provider].owns(base_url):
            value = prompter.ask("Its API key, if it needs one (hidden)", "", hidden=True)
            if not value:
                return None
            return Credential("api_key", "model", value)
        variable = PROVIDERS[provider].key_variable or ""
        value = os.environ.get(variable, "").strip()
        if value and prompter.confirm(f"Store the key in {variable} as a secret, so that the service has it too?"):
            return Credential("api_key", provider, value)
        value = prompter.ask("Its API key (hidden)", hidden=True)
        return Credential("api_key", provider, value)

"""The setup questions about which model to use."""

import os

from apx.agents.llm.endpoints import DEFAULT_MODEL
from apx.setup.config_edits import Credential, model_entry, reusable_api_key
from apx.setup.prompts import Prompter, check_and_save, retry_until_ok
from apx.spec.models import API_KEY_VARIABLES, DEFAULT_BASE_URLS
from apx.workspace import Workspace

_PROVIDER_MENU = {
    "OpenAI": "openai",
    "Anthropic": "anthropic",
    "Another server with OpenAI's protocol: Ollama, llama.cpp, OpenRouter, …": "openai",
}
_OTHER_SERVER_CHOICE = 2
_OLLAMA_URL = "http://127.0.0.1:11434/v1"


class ModelQuestions:
    """Asks for a model. A second attempt offers the answers of the first as defaults."""

    def __init__(self, workspace: Workspace, prompter: Prompter) -> None:
        self._workspace = workspace
        self._prompter = prompter
        current = workspace.config.models.get(DEFAULT_MODEL)
        self._names: dict[tuple[str, str | None], str] = {}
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
        provider = list(_PROVIDER_MENU.values())[choice]
        if choice == _OTHER_SERVER_CHOICE:
            base_url = self._address = prompter.ask("Its address", self._address)
        name = prompter.ask("The model's name, as the provider spells it", self._names.get((provider, base_url)))
        self._names[provider, base_url] = name
        key = self._ask_key(provider, base_url)
        check_and_save(self._workspace, model_entry(provider, name, base_url, key), prompter)

    def _ask_key(self, provider: str, base_url: str | None) -> str | Credential | None:
        prompter = self._prompter
        variable = API_KEY_VARIABLES[provider]
        stored = reusable_api_key(self._workspace.config, provider, base_url)
        if stored and prompter.confirm("Keep its API key?"):
            return stored
        if base_url and not base_url.startswith(DEFAULT_BASE_URLS[provider]):
            value = prompter.ask("Its API key, if it needs one (hidden)", "", hidden=True)
            if not value:
                return None
            return Credential("api_key", "model", value)
        value = os.environ.get(variable, "").strip()
        if value and prompter.confirm(f"Store the key in {variable} as a secret, so that the service has it too?"):
            return Credential("api_key", provider, value)
        value = prompter.ask("Its API key (hidden)", hidden=True)
        return Credential("api_key", provider, value)

"""Asking which model to use."""

import os

from apx.agents.endpoints import DEFAULT
from apx.spec.models import KEY_VARIABLES, OWN_ADDRESSES
from apx.upkeep.setup.dialogue import Dialogue, insist, try_and_save
from apx.upkeep.setup.entries import Credential, key_for, model_entry
from apx.workspace import Workspace

_MENU = {
    "OpenAI": "openai",
    "Anthropic": "anthropic",
    "Another server with OpenAI's protocol: Ollama, llama.cpp, OpenRouter, …": "openai",
}
_ANOTHER = 2
_OLLAMA = "http://127.0.0.1:11434/v1"


class ModelQuestions:
    """A second try offers the answers of the first."""

    def __init__(self, workspace: Workspace, talk: Dialogue) -> None:
        self._workspace, self._talk = workspace, talk
        current = workspace.config.models.get(DEFAULT)
        self._names: dict[tuple[str, str | None], str] = {}
        if current:
            self._names[current.provider, current.base_url] = current.name
        self._address = (current and current.base_url) or _OLLAMA

    def ask(self) -> None:
        talk, models = self._talk, self._workspace.config.models
        talk.heading("Model")
        if models:
            talk.tell(f"You have {', '.join(f'{model.name} as `{label}`' for label, model in models.items())}.")
            if not talk.confirm("Set another model or key as the default?", default=False):
                return
        insist(talk, self._attempt)

    def _attempt(self) -> None:
        talk, base_url = self._talk, None
        choice = talk.choose("Who serves your model?", [*_MENU, "None for now: commands and reminders need no model"])
        if choice == len(_MENU):
            return
        provider = list(_MENU.values())[choice]
        if choice == _ANOTHER:
            base_url = self._address = talk.ask("Its address", self._address)
        name = talk.ask("The model's name, as the provider spells it", self._names.get((provider, base_url)))
        self._names[provider, base_url] = name
        try_and_save(self._workspace, model_entry(provider, name, base_url, self._key(provider, base_url)), talk)

    def _key(self, provider: str, base_url: str | None) -> str | Credential | None:
        talk, variable = self._talk, KEY_VARIABLES[provider]
        if (stored := key_for(self._workspace.config, provider, base_url)) and talk.confirm("Keep its API key?"):
            return stored
        if base_url and not base_url.startswith(OWN_ADDRESSES[provider]):
            value = talk.ask("Its API key, if it needs one (hidden)", "", hidden=True)
            return Credential("api_key", "model", value) if value else None
        value = os.environ.get(variable, "").strip()
        if not (value and talk.confirm(f"Store the key in {variable} as a secret, so that the service has it too?")):
            value = talk.ask("Its API key (hidden)", hidden=True)
        return Credential("api_key", provider, value)

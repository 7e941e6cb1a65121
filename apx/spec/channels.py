"""A channel in `config.yaml`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from apx.spec.fields import Section, Switch, Text, WebAddress, lower

TELEGRAM_API = "https://api.telegram.org"


def _split_ids(value: Any) -> Any:
    if isinstance(value, str | int):
        return str(value).replace(",", " ").split()
    return value


class Telegram(Section):
    type: Literal["telegram"]
    token: Text
    """The bot's token, best given as `secret://name`."""
    chat_id: Text
    """The chat to write to."""
    thread_id: int | None = None
    """A topic in that chat."""
    replies: Switch = False
    """Hear your replies and taps. This takes the bot's updates from any other program that uses it."""
    owners: Annotated[tuple[int, ...], BeforeValidator(_split_ids)] = ()
    """The user ids that are heard, when the chat is a group."""
    api_url: WebAddress = TELEGRAM_API

    @model_validator(mode="after")
    def _check_who_is_heard(self) -> Self:
        if self.replies and self.chat_id.startswith("@"):
            raise ValueError("`replies` needs the chat's number as `chat_id`, and not its name.")
        if self.replies and self.chat_id.startswith("-") and not self.owners:
            raise ValueError("This chat is a group: list the user ids that may answer, like `owners: [12345]`.")
        return self


class WhatsApp(Section):
    type: Literal["whatsapp"]
    token: Text
    """A Cloud API access token, best given as `secret://name`."""
    phone_id: Text
    """The id of the sending number."""
    to: Text
    """Your number, with its country code."""
    template: Text | None = None
    """An approved template with one placeholder. Without it, messages arrive only for 24 hours after yours."""
    parameter: Text | None = None
    """The placeholder's name, if it has one and not a number."""
    language: Text = "en"
    """The template's language code."""
    api_url: WebAddress = "https://graph.facebook.com/v26.0"


class Apprise(Section):
    type: Literal["apprise"]
    url: Text
    """An Apprise URL, best given as `secret://name`."""


def _lowercase_type(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    normalized = {}
    for key, value in data.items():
        if key.lower() == "type":
            normalized["type"] = lower(value)
        else:
            normalized[key] = value
    return normalized


Channel = Annotated[Telegram | WhatsApp | Apprise, Field(discriminator="type"), BeforeValidator(_lowercase_type)]

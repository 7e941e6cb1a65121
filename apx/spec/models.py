"""A model in `config.yaml`."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from apx.spec.fields import Count, Duration, Keyword, Section, Text, WebAddress
from apx.spec.providers import PROVIDERS, SUBSCRIPTIONS, Effort
from apx.system.clock import MINUTE
from apx.system.text import did_you_mean


def check_provider(name: str) -> str:
    if name not in PROVIDERS:
        hint = did_you_mean(name, PROVIDERS) or f" Choose one of: {', '.join(PROVIDERS)}."
        raise ValueError(f"There is no provider named `{name}`.{hint}")
    return name


ProviderName = Annotated[str, AfterValidator(check_provider), Keyword, Field(json_schema_extra={"enum": [*PROVIDERS]})]


class Model(Section):
    provider: ProviderName = "openai"
    """`openai` is also any server that speaks OpenAI's protocol. With it, a known `base_url` picks its own provider."""
    name: Text
    """The model's name, as the provider knows it."""
    base_url: WebAddress | None = None
    """Where the server is. Default: the provider's own."""
    api_key: Text | None = None
    """Best given as `secret://name`. Default, on the provider's own server only: its usual environment variable."""
    fallback: Text | None = None
    """Another model in this file, to use when this one keeps failing."""
    timeout: Annotated[Duration, Field(gt=0)] | None = None
    """How long one request may take. Default: as long as the run may, or 2m if there is a `fallback`."""
    max_output: Annotated[Count, Field(ge=1)] | None = None
    """The most tokens in one response. Default: the model's own limit."""
    effort: Annotated[Effort | None, Keyword] = None
    """How hard a reasoning model thinks. Default: the model's own choice."""

    @model_validator(mode="after")
    def _check_server(self) -> Self:
        if self.provider in SUBSCRIPTIONS:
            if self.base_url or self.api_key:
                raise ValueError(f"`{self.provider}` uses your sign-in, so it takes no `base_url` or `api_key`.")
        elif not self.address:
            raise ValueError(f"`{self.provider}` has no address of its own. Give the model a `base_url`.")
        return self

    @property
    def address(self) -> str | None:
        """Return the server's address as it is written, or else the provider's own. A subscription has none."""
        return self.base_url or PROVIDERS[self.provider].url

    @property
    def request_timeout(self) -> int | None:
        """Return the seconds that one request may take. A model that hangs must leave its fallback some time."""
        if self.timeout:
            return self.timeout
        if self.fallback:
            return 2 * MINUTE
        return None

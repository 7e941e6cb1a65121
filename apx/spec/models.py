"""A model in `config.yaml`."""

from typing import Annotated, Literal

from pydantic import Field

from apx.spec.fields import Count, Duration, Keyword, Section, Text, WebAddress
from apx.system.clock import MINUTE

API_KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
DEFAULT_BASE_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}


class Model(Section):
    provider: Annotated[Literal["openai", "anthropic"], Keyword] = "openai"
    """`openai` is any server that speaks OpenAI's chat protocol."""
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

    @property
    def request_timeout(self) -> int | None:
        """Return the seconds that one request may take. A model that hangs must leave its fallback some time."""
        if self.timeout:
            return self.timeout
        if self.fallback:
            return 2 * MINUTE
        return None

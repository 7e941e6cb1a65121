"""A model in `config.yaml`."""

from typing import Annotated, Literal

from apx.spec.fields import Keyword, Section, Text, WebAddress

KEY_VARIABLES = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}


class Model(Section):
    provider: Annotated[Literal["openai", "anthropic"], Keyword] = "openai"
    """`openai` is any server that speaks OpenAI's chat protocol."""
    name: Text
    """The model's name, as the provider knows it."""
    base_url: WebAddress | None = None
    """Where the server is. Default: the provider's own."""
    api_key: Text | None = None
    """Best given as `secret://name`. Default: the provider's usual environment variable."""
    fallback: Text | None = None
    """Another model in this file, to use when this one keeps failing."""

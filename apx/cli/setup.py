import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from apx.cli.common import new_app
from apx.cli.output import Styled, echo, echo_err
from apx.errors import UsageError
from apx.workspace import Workspace

app = new_app()


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@app.command()
def setup(
    model: Annotated[str | None, _option("NAME", "The default model, as its provider spells it.")] = None,
    provider: Annotated[
        str | None, _option("NAME", "Like anthropic or ollama. Default: as it is, else openai.")
    ] = None,
    sign_in: Annotated[bool, typer.Option("--sign-in", help="Sign in to ChatGPT, in a browser.")] = False,
    base_url: Annotated[str | None, _option("URL", "The model's server, if not the provider's own.")] = None,
    key_secret: Annotated[str | None, _option("SECRET", "The secret with the model's key.")] = None,
    telegram: Annotated[str | None, _option("SECRET", "The secret with a Telegram bot's token.")] = None,
    chat_id: Annotated[str | None, _option("ID", "The Telegram chat to write to.")] = None,
    thread_id: Annotated[int | None, _option("ID", "A topic in that chat.")] = None,
    replies: Annotated[bool, typer.Option("--replies", help="Hear your replies and taps in that chat.")] = False,
    owners: Annotated[str | None, _option("IDS", "In a group, the user ids that are heard, with commas.")] = None,
    apprise: Annotated[str | None, _option("SECRET", "The secret with an Apprise URL.")] = None,
    timezone: Annotated[str | None, _option("ZONE", "Like Europe/Madrid.")] = None,
    secretary: Annotated[bool, typer.Option("--secretary", help="Add the secretary's routines.")] = False,
    service: Annotated[bool, typer.Option("--service", help="Install the service.")] = False,
    api_url: Annotated[str | None, _option("URL", "A Telegram or WhatsApp API server of your own.")] = None,
) -> None:
    """Set up a model, a channel and the service, and try each.

    It asks as it goes. With any option but --api-url, it asks nothing and does only what the options say.
    """
    from apx.setup.wizard import SetupOptions, run_interactive, run_noninteractive

    options = SetupOptions(
        model=model,
        provider=provider,
        base_url=base_url,
        key_secret=key_secret,
        telegram=telegram,
        chat_id=chat_id,
        thread_id=thread_id,
        apprise=apprise,
        timezone=timezone,
        secretary=secretary,
        service=service,
        sign_in=sign_in,
        replies=replies,
        owners=owners,
    )
    if options != SetupOptions():
        run_noninteractive(Workspace.open(), options, _TerminalPrompter(), api_url)
    elif sys.stdin.isatty():
        run_interactive(Workspace.open(), _TerminalPrompter(), api_url)
    else:
        raise UsageError("Setup asks questions, and needs a terminal for that. In a script, see `apx setup --help`.")


class _TerminalPrompter:
    def heading(self, text: str) -> None:
        echo("\n", Styled(text, "bold"))

    def tell(self, text: str) -> None:
        echo(text)

    def warn(self, text: str) -> None:
        echo_err(Styled(text, "yellow"))

    def ask(self, question: str, default: str | None = None, *, hidden: bool = False) -> str:
        while True:
            answer: str = typer.prompt(question, default=default, hide_input=hidden, show_default=bool(default))
            if answer.strip():
                return answer.strip()
            if default is not None:
                return default

    def confirm(self, question: str, default: bool = True) -> bool:
        return typer.confirm(question, default=default)

    def choose(self, question: str, options: Sequence[str]) -> int:
        numbers = [str(number) for number in range(1, len(options) + 1)]
        echo("\n".join(f"  {number}. {option}" for number, option in zip(numbers, options, strict=True)))
        while True:
            answer = self.ask(question, "1")
            if answer in numbers:
                return numbers.index(answer)
            self.warn(f"Type a number from 1 to {len(options)}.")

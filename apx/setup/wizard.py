"""The steps of setup, asked for in a terminal or given by a script. Each is kept as soon as it works."""

from dataclasses import dataclass

from apx.agents.llm.endpoints import DEFAULT_MODEL
from apx.errors import ApxError, UsageError
from apx.reconcile import scaffold
from apx.reconcile.loader import routine_files
from apx.service import install
from apx.setup import config_edits
from apx.setup.channel import ChannelQuestions
from apx.setup.chatgpt import sign_in_to_chatgpt
from apx.setup.config_edits import ConfigEntry, channel_entry, model_entry, reusable_api_key
from apx.setup.imports import offer_imports
from apx.setup.model import ModelQuestions
from apx.setup.prompts import Prompter, check_and_save, retry_until_ok
from apx.spec.config import Config
from apx.spec.models import check_provider
from apx.workspace import Workspace


@dataclass(frozen=True)
class SetupOptions:
    """The options of a scripted setup, named after their flags. Credentials are given as the names of secrets."""

    model: str | None = None
    provider: str | None = None
    base_url: str | None = None
    key_secret: str | None = None
    telegram: str | None = None
    chat_id: str | None = None
    thread_id: int | None = None
    apprise: str | None = None
    timezone: str | None = None
    secretary: bool = False
    service: bool = False
    sign_in: bool = False
    replies: bool = False
    owners: str | None = None


_REQUIRED_WITH = {
    "provider": "model",
    "base_url": "model",
    "key_secret": "model",
    "chat_id": "telegram",
    "thread_id": "telegram",
    "replies": "telegram",
    "owners": "replies",
    "telegram": "chat_id",
}


def run_interactive(workspace: Workspace, prompter: Prompter, api_url: str | None) -> None:
    model = ModelQuestions(workspace, prompter)
    channel = ChannelQuestions(workspace, prompter, api_url)
    prompter.tell(f"This sets up {workspace.home.config_file}. You can stop at any point, and run it again.")
    model.ask()
    channel.ask()
    prompter.heading("Schedule")
    retry_until_ok(prompter, lambda: _ask_timezone(workspace, prompter))
    if not _has_secretary(workspace):
        _offer_secretary(workspace, prompter)
    offer_imports(workspace, prompter)
    prompter.heading("Service")
    try:
        _offer_service(workspace, prompter)
    except ApxError as error:
        prompter.warn(str(error))
    prompter.heading("Next")
    prompter.tell('Try: apx routines add water "Water the plants" --action message --schedule "daily at 09:00"')
    prompter.tell("`apx routines` lists what will run, and `apx doctor` checks that it can.")


def run_noninteractive(workspace: Workspace, options: SetupOptions, prompter: Prompter, api_url: str | None) -> None:
    """Apply the options without asking anything. Leave other settings alone, and stop at the first failure."""
    entries = _config_entries(workspace, options, api_url)
    if options.sign_in:
        sign_in_to_chatgpt(workspace, prompter)
    for entry in entries:
        check_and_save(workspace, entry, prompter)
    if options.timezone:
        config_edits.set_timezone(workspace, options.timezone)
        prompter.tell(f"Times are in {workspace.config.timezone}.")
    if options.secretary:
        _add_secretary(workspace, prompter)
    if options.service:
        _install_service(workspace, prompter)


def _config_entries(workspace: Workspace, options: SetupOptions, api_url: str | None) -> list[ConfigEntry]:
    _validate_options(options)
    config = workspace.config
    found = []
    if options.model:
        provider, base_url = _model_server(config, options)
        key = _secret_reference(workspace, "--key-secret", options.key_secret) or reusable_api_key(
            config, provider, base_url
        )
        found.append(model_entry(provider, options.model, base_url, key))
    token = _secret_reference(workspace, "--telegram", options.telegram)
    if token:
        keys: dict[str, object] = {"token": token, "chat_id": options.chat_id, "thread_id": options.thread_id}
        if options.replies:
            keys |= {"replies": True, "owners": options.owners}
        if api_url:
            keys["api_url"] = api_url
        found.append(channel_entry(config, "telegram", keys))
    url = _secret_reference(workspace, "--apprise", options.apprise)
    if url:
        found.append(channel_entry(config, "apprise", {"url": url}))
    return found


def _model_server(config: Config, options: SetupOptions) -> tuple[str, str | None]:
    """Return the provider and base URL. A new model name alone must not send a local model's prompts elsewhere."""
    current = config.models.get(DEFAULT_MODEL)
    if current and not options.provider and not options.base_url:
        return current.provider, current.base_url
    return options.provider or "openai", options.base_url


def _validate_options(options: SetupOptions) -> None:
    for given, needed in _REQUIRED_WITH.items():
        if getattr(options, given) and not getattr(options, needed):
            hint = " `apx channels chats` finds it." if needed == "chat_id" else ""
            raise UsageError(f"--{given} needs --{needed}.{hint}".replace("_", "-"))
    try:
        check_provider(options.provider or "openai")
    except ValueError as error:
        raise UsageError(str(error)) from None
    if options.telegram and options.apprise:
        raise UsageError("Setup sets one channel at a time: give --telegram or --apprise.")


def _secret_reference(workspace: Workspace, flag: str, name: str | None) -> str | None:
    if name is None:
        return None
    name = name.removeprefix("secret://")
    if name in workspace.secrets.names():
        return f"secret://{name}"
    # What was given may be the credential itself, so it is not repeated.
    raise UsageError(
        f"{flag} takes the name of a secret, and none has that name. Store one with `apx secrets set NAME`."
    )


def _ask_timezone(workspace: Workspace, prompter: Prompter) -> None:
    current = str(workspace.config.zone)
    name = prompter.ask("Your time zone", current)
    if name != current:
        config_edits.set_timezone(workspace, name)


def _has_secretary(workspace: Workspace) -> bool:
    """Say whether any secretary routine exists. Someone who deleted a few does not want them offered again."""
    present = routine_files(workspace.home.project)
    return any(routine_id in present for routine_id in scaffold.SECRETARY_ROUTINES)


def _offer_secretary(workspace: Workspace, prompter: Prompter) -> None:
    has_model = bool(workspace.config.models)
    prompter.tell("The secretary opens and closes each weekday with a message, and tells you of tasks that come due.")
    question = "Add its routines?" if has_model else "It needs a model. Add its routines anyway?"
    if prompter.confirm(question, has_model):
        _add_secretary(workspace, prompter)


def _add_secretary(workspace: Workspace, prompter: Prompter) -> None:
    written = scaffold.add_secretary(workspace)
    if written:
        prompter.tell(
            f"Added {', '.join(path.stem for path in written)}. They are ordinary files in {written[0].parent}"
        )
    else:
        prompter.tell("Home has the secretary's routines already.")
    if written and not workspace.config.models:
        prompter.warn(scaffold.OFF_WITHOUT_MODEL)


def _offer_service(workspace: Workspace, prompter: Prompter) -> None:
    if not install.find_supervisor(workspace.home):
        prompter.tell("This machine has neither systemd nor launchd. Keep `apx serve` running yourself.")
    elif install.installed_definition(workspace.home) and workspace.is_served:
        prompter.tell("It is running, and picks up these changes by itself.")
    elif prompter.confirm("Routines run only while `apx serve` does. Keep it running, as a service?"):
        _install_service(workspace, prompter)


def _install_service(workspace: Workspace, prompter: Prompter) -> None:
    status = install.install(workspace)
    prompter.tell(f"{status.name} is {status.state}. `apx open` shows the panel.")
    for warning in status.cautions:
        prompter.warn(warning)

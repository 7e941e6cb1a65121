"""The steps of setup, asked for in a terminal or given by a script. Each is kept as soon as it works."""

from dataclasses import dataclass

from apx.agents.endpoints import DEFAULT
from apx.errors import ApxError, UsageError
from apx.notices import secretary
from apx.reconcile import starters
from apx.reconcile.reading import routine_files
from apx.spec.config import Config
from apx.upkeep.service import lifecycle
from apx.upkeep.setup import entries
from apx.upkeep.setup.channel import ChannelQuestions
from apx.upkeep.setup.dialogue import Dialogue, insist, try_and_save
from apx.upkeep.setup.entries import Entry, channel_entry, key_for, model_entry
from apx.upkeep.setup.model import ModelQuestions
from apx.workspace import Workspace


@dataclass(frozen=True)
class Wishes:
    """What a script asks for, by the names of its flags. Credentials are the names of secrets."""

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


_NEEDS = {
    **dict.fromkeys(("provider", "base_url", "key_secret"), "model"),
    **dict.fromkeys(("chat_id", "thread_id"), "telegram"),
    "telegram": "chat_id",
}


def interview(workspace: Workspace, talk: Dialogue, api_url: str | None) -> None:
    model, channel = ModelQuestions(workspace, talk), ChannelQuestions(workspace, talk, api_url)
    talk.tell(f"This sets up {workspace.home.config_file}. You can stop at any point, and run it again.")
    model.ask()
    channel.ask()
    talk.heading("Schedule")
    insist(talk, lambda: _ask_timezone(workspace, talk))
    if not _has_secretary(workspace):
        _offer_secretary(workspace, talk)
    talk.heading("Service")
    try:
        _offer_service(workspace, talk)
    except ApxError as error:
        talk.warn(str(error))
    talk.heading("Next")
    talk.tell('Try: apx routines add water "Water the plants" --action message --schedule "daily at 09:00"')
    talk.tell("`apx routines` lists what will run, and `apx doctor` checks that it can.")


def carry_out(workspace: Workspace, wishes: Wishes, talk: Dialogue, api_url: str | None) -> None:
    """It asks nothing, leaves alone what is not named, and stops at the first step that fails."""
    for entry in _entries(workspace, wishes, api_url):
        try_and_save(workspace, entry, talk)
    if wishes.timezone:
        entries.set_timezone(workspace, wishes.timezone)
        talk.tell(f"Times are in {workspace.config.timezone}.")
    if wishes.secretary:
        _add_secretary(workspace, talk)
    if wishes.service:
        _install_service(workspace, talk)


def _entries(workspace: Workspace, wishes: Wishes, api_url: str | None) -> list[Entry]:
    _require_sense(wishes)
    config, found = workspace.config, []
    if wishes.model:
        provider, base_url = _server_of(config, wishes)
        key = _reference(workspace, "--key-secret", wishes.key_secret) or key_for(config, provider, base_url)
        found.append(model_entry(provider, wishes.model, base_url, key))
    if token := _reference(workspace, "--telegram", wishes.telegram):
        keys = {"token": token, "chat_id": wishes.chat_id, "thread_id": wishes.thread_id}
        found.append(channel_entry(config, "telegram", keys | ({"api_url": api_url} if api_url else {})))
    if url := _reference(workspace, "--apprise", wishes.apprise):
        found.append(channel_entry(config, "apprise", {"url": url}))
    return found


def _server_of(config: Config, wishes: Wishes) -> tuple[str, str | None]:
    """A new name alone must not move a local model's prompts to a provider."""
    if (current := config.models.get(DEFAULT)) and not (wishes.provider or wishes.base_url):
        return current.provider, current.base_url
    return wishes.provider or "openai", wishes.base_url


def _require_sense(wishes: Wishes) -> None:
    for given, needed in _NEEDS.items():
        if getattr(wishes, given) and not getattr(wishes, needed):
            hint = " `apx channels chats` finds it." if needed == "chat_id" else ""
            raise UsageError(f"--{given} needs --{needed}.{hint}".replace("_", "-"))
    if wishes.telegram and wishes.apprise:
        raise UsageError("Setup sets one channel at a time: give --telegram or --apprise.")


def _reference(workspace: Workspace, flag: str, name: str | None) -> str | None:
    if name is None:
        return None
    if (name := name.removeprefix("secret://")) in workspace.secrets.names():
        return f"secret://{name}"
    # What was given may be the credential itself, so it is not repeated.
    raise UsageError(
        f"{flag} takes the name of a secret, and none has that name. Store one with `apx secrets set NAME`."
    )


def _ask_timezone(workspace: Workspace, talk: Dialogue) -> None:
    current = str(workspace.config.zone)
    if (name := talk.ask("Your time zone", current)) != current:
        entries.set_timezone(workspace, name)


def _has_secretary(workspace: Workspace) -> bool:
    """Someone who has deleted some of its routines does not want to be offered them again."""
    present = routine_files(workspace.home.project)
    return any(name.removesuffix(".yaml") in present for name in secretary.ROUTINES)


def _offer_secretary(workspace: Workspace, talk: Dialogue) -> None:
    has_model = bool(workspace.config.models)
    talk.tell("The secretary opens and closes each weekday with a message, and tells you of tasks that come due.")
    if talk.confirm("Add its routines?" if has_model else "It needs a model. Add its routines anyway?", has_model):
        _add_secretary(workspace, talk)


def _add_secretary(workspace: Workspace, talk: Dialogue) -> None:
    written = starters.add_secretary(workspace)
    if written:
        talk.tell(f"Added {', '.join(path.stem for path in written)}. They are ordinary files in {written[0].parent}")
    else:
        talk.tell("Home has the secretary's routines already.")
    if not workspace.config.models:
        talk.warn("Opening and closing the day will fail until there is a model. Add one with `apx setup`.")


def _offer_service(workspace: Workspace, talk: Dialogue) -> None:
    if not lifecycle.supervisor_of(workspace.home):
        talk.tell("This machine has neither systemd nor launchd. Keep `apx serve` running yourself.")
    elif lifecycle.installed(workspace.home) and workspace.is_served:
        talk.tell("It is running, and picks up these changes by itself.")
    elif talk.confirm("Routines run only while `apx serve` does. Keep it running, as a service?"):
        _install_service(workspace, talk)


def _install_service(workspace: Workspace, talk: Dialogue) -> None:
    standing = lifecycle.install(workspace)
    talk.tell(f"{standing.name} is {standing.state}. `apx open` shows the panel.")
    for caution in standing.cautions:
        talk.warn(caution)

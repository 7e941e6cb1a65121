"""Matching a job's model, channel and agent with those that this apx has."""

from pathlib import Path
from typing import Any, get_args

from apx.agents import profiles
from apx.agents.llm.endpoints import DEFAULT_MODEL
from apx.errors import ApxError
from apx.importers.job import Job, WantedChannel, WantedModel
from apx.reconcile.edit_routines import routine_id_for
from apx.spec.channels import Channel
from apx.spec.config import Config
from apx.spec.fields import canonical_zone_name
from apx.spec.models import Model
from apx.spec.providers import Effort
from apx.system.clock import zone_named
from apx.system.home import Home


def keep_machine_zone(job: Job, config: Config) -> None:
    """Give a job that ran by the machine's clock that zone, if the config has another."""
    machine = str(zone_named(None))
    by_the_clock = not job.keys["schedule"].startswith(("every", "once", "manual")) or "between" in job.keys
    if not job.uses_machine_zone or not by_the_clock or machine == str(config.zone):
        return
    try:
        job.keys["timezone"] = canonical_zone_name(machine)
    except ValueError:
        job.note(f"Its times were the machine's, and are now in {config.zone}. Give it a `timezone` if those differ.")


def set_agent(job: Job, home: Home, folder: Path) -> None:
    if not job.agent:
        return
    try:
        profiles.find(home, folder, job.agent)
    except ApxError:
        job.note(
            f"apx has no agent `{job.agent}`, so Home's runs it. Start one with `apx agents add`, and set `agent`."
        )
    else:
        job.keys["agent"] = job.agent


def set_channel(job: Job, config: Config) -> None:
    if job.channel is None:
        return
    names = [name for name, channel in config.channels.items() if _reaches(name, channel, job.channel)]
    if not names:
        place = ":".join(filter(None, job.channel))
        job.note(f"It wrote to {place}, which is no channel of apx's, so its notices go to the usual one.")
    elif job.channel.chat or config.default_channel not in names:
        job.keys["channel"] = names[0]


def set_model(job: Job, models: dict[str, Model]) -> dict[str, Model]:
    """Name the job's model in its keys, and return any entry that config.yaml needs for that.

    An entry is made only from one that is there, with another name or effort, since a new provider needs a key.
    """
    wanted = job.model
    effort = {"off": "none"}.get(wanted.effort, wanted.effort)
    if effort and effort not in get_args(Effort):
        job.drop(f"effort: {effort}")
        effort = ""
    if not wanted.name and not effort:
        if wanted.provider or wanted.base_url:
            job.drop("provider", "it names no model, so the default one answers")
        return {}
    base = _nearest_model(wanted, models)
    if base is None:
        keys = ", ".join(f"{key}: {value}" for key, value in wanted._asdict().items() if value)
        job.note(
            f"It uses the default model. For its own, add {{{keys}}} under `models` in config.yaml, and set `model`."
        )
        return {}
    changes: dict[str, Any] = {"effort": effort or base.effort}
    if wanted.name and not _has_name(base, wanted):
        changes["name"] = wanted.name
    model = base.model_copy(update=changes)
    for name, existing in models.items():
        if existing == model:
            job.keys["model"] = name
            return {}
    name = routine_id_for(f"{model.name.rpartition('/')[2]} {effort}")
    while name in models:
        name += "-2"
    job.keys["model"] = name
    job.note(f"The model `{name}` was added to config.yaml for it.")
    return {name: model}


def _nearest_model(wanted: WantedModel, models: dict[str, Model]) -> Model | None:
    if not wanted.name:
        return models.get(DEFAULT_MODEL)
    candidates = list(models.values())
    if wanted.base_url:
        candidates = [model for model in candidates if (model.address or "").rstrip("/") == wanted.base_url.rstrip("/")]
    else:
        same_name = [model for model in candidates if _has_name(model, wanted)]
        same_provider = [model for model in candidates if model.provider == wanted.provider and not model.base_url]
        candidates = same_name + same_provider
    return next(iter(candidates), None)


def _has_name(model: Model, wanted: WantedModel) -> bool:
    return model.name in (wanted.name, f"{wanted.provider}/{wanted.name}")


def _reaches(name: str, channel: Channel, wanted: WantedChannel) -> bool:
    if not wanted.chat:
        return wanted.type in (name.lower(), channel.type)
    if channel.type == "telegram" == wanted.type:
        return (channel.chat_id, str(channel.thread_id or "")) == (wanted.chat, wanted.thread)
    if channel.type == "whatsapp" == wanted.type:
        return channel.to.lstrip("+") == wanted.chat.lstrip("+")
    return False

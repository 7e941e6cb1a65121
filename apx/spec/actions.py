"""The traits of each action. Other modules ask this table, and never test an action's name.

Listings import this module, so it must not load pydantic.
"""

from functools import cache
from typing import NamedTuple

DEFAULT_ACTION = "agent"

_NOTICE_KEYS = ("anchor", "buttons", "attach", "max_silence")
_MODEL_KEYS = ("prompt", "agent", "model", "tools", "memory", "max_steps", "max_tokens", "daily_tokens")


class ActionTraits(NamedTuple):
    label: str
    """Its name in the panel."""
    hint: str
    """What the panel's editor says that it does."""
    keys: tuple[str, ...]
    """The keys that it accepts, beyond those that every routine does."""
    required_key: str | None = None
    notifies: bool = True
    """Whether a run that succeeds can make a notice."""
    uses_model: bool = False
    """Whether it can call a model. Such runs count against the limit on agents, not the one on commands."""
    needs_model: bool = False
    """Whether it fails on a machine that has no model."""
    own_timeout: bool = False
    """Whether it enforces `timeout` itself, so that what it printed before the end is not lost."""
    sees_pre_failure: bool = False
    """Whether, with `call: always`, it is shown a broken `pre` instead of the run failing."""
    parkable: bool = False
    """Whether its notices wait for a team update when an agent other than Home makes them."""
    gathers_parked: bool = False
    """Whether it reports the notices that wait for a team update."""
    code_output: bool = False
    """Whether the panel shows its result as terminal output."""


ACTIONS = {
    "agent": ActionTraits(
        label="Agent",
        hint="An agent answers your prompt, if it has something to say.",
        keys=(*_MODEL_KEYS, *_NOTICE_KEYS),
        required_key="prompt",
        uses_model=True,
        needs_model=True,
        sees_pre_failure=True,
        parkable=True,
    ),
    "message": ActionTraits(
        label="Message",
        hint="Sends you a fixed text. No model is called.",
        keys=("text", *_NOTICE_KEYS),
        required_key="text",
    ),
    "shell": ActionTraits(
        label="Command",
        hint="Runs a command in the project's folder. No model, and no message.",
        keys=("command",),
        required_key="command",
        notifies=False,
        own_timeout=True,
        code_output=True,
    ),
    "watch": ActionTraits(
        label="Watch",
        hint="Looks for overdue tasks, commitments coming due and quiet projects. A prompt is optional.",
        keys=(*_MODEL_KEYS, *_NOTICE_KEYS, "watch"),
        uses_model=True,
        parkable=True,
    ),
    "team": ActionTraits(
        label="Team update",
        hint="Gathers what your other agents have to say into one message. A prompt is optional.",
        keys=(*_MODEL_KEYS, *_NOTICE_KEYS),
        uses_model=True,
        gathers_parked=True,
    ),
}

MODEL_ACTIONS = tuple(name for name, traits in ACTIONS.items() if traits.uses_model)
COMMAND_ACTIONS = tuple(name for name, traits in ACTIONS.items() if not traits.uses_model)


def actions_accepting(key: str) -> list[str]:
    """List the actions that a routine's key goes with. A key that no action claims goes with all of them."""
    return [name for name, traits in ACTIONS.items() if key in traits.keys] or list(ACTIONS)


@cache
def forbidden_keys(action: str) -> frozenset[str]:
    """Return the keys that belong to other actions only."""
    claimed = {key for traits in ACTIONS.values() for key in traits.keys}
    return frozenset(claimed).difference(ACTIONS[action].keys)

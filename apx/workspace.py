"""One `APX_HOME`, opened: its ledger, config and secrets, each loaded when first needed."""

from collections.abc import Callable
from contextlib import closing, suppress
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from apx.errors import ApxError, InvalidFileError
from apx.ledger import Ledger, projects, routines, settings
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.system import liveness
from apx.system.clock import zone_named
from apx.system.files import write_atomically
from apx.system.home import HOME_PROJECT, Home
from apx.system.secrets import Redactor, Secrets
from apx.system.text import did_you_mean

if TYPE_CHECKING:
    from apx.ledger.runs import RunRecord
    from apx.spec.config import Config
    from apx.spec.config_summary import ConfigSummary

T = TypeVar("T")


class Workspace:
    """An open `APX_HOME`. Like its ledger, it may be used from one thread only."""

    def __init__(self, home: Home, busy_timeout: float = 15.0, *, usage_only: bool = False) -> None:
        """With `usage_only`, as in a trial, the ledger drops every write but those that count tokens."""
        self.home = home
        self.usage_only = usage_only
        self.secrets = Secrets(home.secrets_folder, self.wake_daemon)
        self._busy_timeout = busy_timeout

    @classmethod
    def open(cls) -> Self:
        return cls(Home.open())

    def close(self) -> None:
        ledger = self.__dict__.pop("ledger", None)
        if ledger:
            ledger.close()

    @cached_property
    def ledger(self) -> Ledger:
        ledger = Ledger(self.home.ledger_file, self._busy_timeout)
        ledger.redact = self._redact_without_loading
        home = projects.by_name(ledger, HOME_PROJECT)
        if not home or home.folder != self.home.project:
            with ledger.transaction():
                projects.save(ledger, Project(0, HOME_PROJECT, self.home.project, HOME_PROJECT))
        if self.usage_only:
            ledger.drop_writes_except("usage")
        ledger.on_write = self.wake_daemon
        return ledger

    @cached_property
    def config(self) -> "Config":
        """The config, loaded on first use. `apx serve` assigns to this when the file changes."""
        from apx.spec.config import load_config

        return load_config(self.home.config_file)

    @property
    def config_summary(self) -> "ConfigSummary":
        """The config's zone, machine and a little more. Unlike `config`, it seldom has to parse the file."""
        from apx.spec.config_summary import load_summary, summarize

        if "config" in self.__dict__:
            return summarize(self.config)
        return load_summary(self.home)

    def save_config(self, content: bytes, config: "Config") -> None:
        """Write the config's file. `config` is what `content` loads as."""
        write_atomically(self.home.config_file, content)
        self.config = config
        self.wake_daemon()

    def config_error(self) -> str | None:
        """Say why the config cannot be loaded, or return None if it can."""
        try:
            _ = self.config
        except InvalidFileError as error:
            return str(error)
        return None

    def tolerate_broken_config(self) -> None:
        """Fall back on the last zone and machine name if the config is broken, so that things can still be stopped."""
        from apx.spec.config import Config

        if self.config_error():
            last = {name: settings.get(self.ledger, name) for name in ("timezone", "machine")}
            self.config = Config.model_validate({name: value for name, value in last.items() if value})

    @property
    def zone(self) -> tzinfo:
        """The zone for showing times. Slots were last planned in it, so a listing need not parse the config."""
        return zone_named(settings.get(self.ledger, "timezone"))

    def redactor(self) -> Redactor:
        """Build a redactor for all secrets. This reads every one, so keep it for the length of a run or a batch."""
        needs_config = "config" in self.__dict__ or self.config_summary.has_written_credentials
        return Redactor([*self.secrets.values(), *self._credentials(from_config=needs_config)])

    def _redact_without_loading(self, text: str) -> str:
        """Redact stored secrets, and the config's credentials if it is loaded. A broken file does not prevent it."""
        credentials = self._credentials(from_config="config" in self.__dict__)
        return Redactor([*self.secrets.readable_values(), *credentials])(text)

    def _credentials(self, *, from_config: bool) -> list[str]:
        if from_config:
            return self.config.credentials()
        from apx.spec.providers import api_keys_in_environment

        return api_keys_in_environment()

    @property
    def is_served(self) -> bool:
        return liveness.is_alive(self.home, liveness.SERVE)

    def wake_daemon(self) -> None:
        """Wake `apx serve`, if it is running. A write to the ledger, a secret or the config does this by itself."""
        # A write that is committed must not seem to have failed, and the daemon soon wakes by its own timer.
        with suppress(OSError):
            liveness.wake(self.home)

    async def in_thread(self, work: Callable[["Workspace"], T]) -> T:
        """Do slow, blocking work in a thread, with a workspace of its own."""
        from apx.system.threads import in_thread

        other = Workspace(self.home, usage_only=self.usage_only)
        other.config = self.config

        def work_and_close() -> T:
            with closing(other):
                return work(other)

        return await in_thread(work_and_close)

    def project(self, name: str | None = None) -> Project:
        """Find a project by name. With no name, take the one around the current folder, or else Home."""
        if name is None:
            return self.project_around(Path.cwd()) or self.project(HOME_PROJECT)
        project = projects.by_name(self.ledger, name)
        if project:
            return project
        hint = did_you_mean(name, (project.name for project in projects.list_all(self.ledger)))
        raise ApxError(f"There is no project named `{name}`.{hint or ' Register one with `apx apply DIR`.'}")

    def project_around(self, folder: Path) -> Project | None:
        """Find the project that holds this folder. Another worktree of its repository counts as that project."""
        registered = projects.list_all(self.ledger)
        for place in (folder, *folder.parents):
            for project in registered:
                if project.folder == place:
                    return project
            if (place / ".apc").is_dir():
                from apx.system import git

                checkout = git.inspect_checkout(place)
                for project in registered:
                    if checkout and project.identity == checkout.identity:
                        return project
                return None
        return None

    def routine(self, address: str, *, removed_too: bool = False) -> AppliedRoutine:
        """Find a routine by `id` or `project/id`. An id in several projects means the one around this folder."""
        import unicodedata

        project, _, routine_id = unicodedata.normalize("NFC", address).rpartition("/")
        matches = [routine for routine in routines.with_id(self.ledger, routine_id) if project in ("", routine.project)]
        live = [routine for routine in matches if not routine.removed]
        if live or not removed_too:
            matches = live
        if len(matches) > 1:
            here = self.project_around(Path.cwd())
            nearby = [routine for routine in matches if here and routine.project_key == here.key]
            if nearby:
                matches = nearby
        if len(matches) > 1:
            raise ApxError(f"`{address}` is in several projects. Say which: {', '.join(r.address for r in matches)}.")
        if not matches:
            hint = did_you_mean(routine_id, set(routines.ids(self.ledger)) - {routine_id})
            raise ApxError(f"There is no routine `{address}`.{hint or ' If its file is new, run `apx apply`.'}")
        return matches[0]

    def run(self, run_id: int) -> "RunRecord":
        from apx.ledger import runs

        run = runs.get(self.ledger, run_id)
        if run:
            return run
        raise ApxError(f"There is no run {run_id}. `apx runs` lists the latest.")

    def orphans(self, but_not_owner: str = "") -> "list[RunRecord]":
        """List the unfinished runs whose process has died."""
        from apx.ledger import runs

        running = runs.running(self.ledger, but_not_owner)
        owners = {run.owner for run in running}
        dead = {owner for owner in owners if not liveness.is_alive(self.home, owner or "")}
        return [run for run in running if run.owner in dead]

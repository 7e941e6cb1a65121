"""Starting the worker shortly before an agent's slot, so that the run does not wait for the model library to load."""

import contextlib
import time
from functools import partial
from typing import TYPE_CHECKING

from apx.errors import ApxError
from apx.ledger import next_slots, projects
from apx.ledger.routines import AppliedRoutine
from apx.runs.actions import load_action
from apx.runs.context import SharedProcesses
from apx.scheduler.sleep import MAX_SLEEP
from apx.spec.interpolation import Interpolator
from apx.spec.routine import Routine
from apx.trust.checkout import why_foreign
from apx.workspace import Workspace

if TYPE_CHECKING:
    from apx.agents.worker.protocol import Endpoint

# Long enough for a slow machine to load the library, and shorter than the worker waits for work.
LEAD = 10.0
# Of a crowd that is due together, only the first runs can start on time.
_MAX_ROUTINES = 16


class Preloader:
    """Looks ahead for slots that are sure to call a model. One with a gate may not, so it starts no worker."""

    def __init__(self, workspace: Workspace, processes: SharedProcesses) -> None:
        self._workspace, self._processes = workspace, processes
        self._preloaded: set[tuple[int, float | None]] = set()

    async def step(self) -> float | None:
        """Preload for the slots that are near, and return when the next one will be."""
        now = time.time()
        ahead = next_slots.ungated_agents(self._workspace.ledger, now, now + LEAD + MAX_SLEEP, _MAX_ROUTINES)
        self._preloaded &= {(routine.key, routine.next_slot) for routine in ahead}
        for routine in ahead:
            assert routine.next_slot is not None
            if routine.next_slot - LEAD > now:
                return routine.next_slot - LEAD
            if (routine.key, routine.next_slot) not in self._preloaded:
                self._preloaded.add((routine.key, routine.next_slot))
                # The run meets the same problem, and reports it.
                with contextlib.suppress(ApxError, OSError):
                    await self._preload(routine)
        return None

    async def _preload(self, routine: AppliedRoutine) -> None:
        load_action(routine.action)
        from apx.agents.worker.protocol import PreloadModel

        endpoint = await self._workspace.in_thread(partial(_endpoint_of, routine))
        if endpoint:
            with self._processes.worker.connection() as connection:
                connection.request_nowait(PreloadModel(endpoint))


def _endpoint_of(routine: AppliedRoutine, workspace: Workspace) -> "Endpoint | None":
    """Return the model that a routine will call, or None if its checkout may not run."""
    from apx.agents import profiles
    from apx.agents.llm import endpoints

    project = projects.by_key(workspace.ledger, routine.project_key)
    if why_foreign(workspace, project):
        return None
    spec = Routine.model_validate_json(routine.spec)
    agent = profiles.find(workspace.home, project.folder, spec.agent)
    label = endpoints.resolve_model_name(workspace.config, spec.model or agent.model)
    return endpoints.resolve_endpoint(workspace.config, label, Interpolator(workspace.secrets, project.folder))

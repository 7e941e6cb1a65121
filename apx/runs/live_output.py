"""A command's step in the transcript, which is kept up to date while the command runs."""

import asyncio
import contextlib
import time
from typing import TYPE_CHECKING

from apx.errors import LedgerError
from apx.ledger import steps
from apx.ledger.steps import MORE_OUTPUT, Step, StepKind
from apx.system.output import MAX_OUTPUT_BYTES, BoundedBuffer, clip

if TYPE_CHECKING:
    from apx.runs.context import RunContext

# A command that ends sooner than this is written once, which is all that most commands cost.
_UPDATE_INTERVAL = 0.5
# How much of what was last shown is looked for, to find the new part of an output that has lost its middle.
_OVERLAP = 500


class LiveStep:
    """Records a command and its output, and passes each new line to whoever is watching the run."""

    def __init__(
        self, run: "RunContext", kind: StepKind, command: str, output: tuple[BoundedBuffer, BoundedBuffer]
    ) -> None:
        self._run = run
        self._step = Step(0, time.time(), kind, run.redact(command), "")
        self._output = output
        self._written_size: int | None = None
        self._shown: list[str] | None = None
        """What the watcher has seen of each stream, once it has been told of the command."""
        self._timer = asyncio.get_running_loop().call_later(_UPDATE_INTERVAL, self._update)

    async def finish(self) -> None:
        self._timer.cancel()
        texts = [self._shown_part(stream).text() for stream in self._output]
        self._step = self._step._replace(text=_join(*texts))
        if self._shown is None:
            self._run.on_step(self._step)
        else:
            self._show_new_lines([text + "\n" for text in texts])
        # A full disk must not cost the work; the run's result is kept and retried.
        with contextlib.suppress(LedgerError):
            await self._run.record(self._write)

    def _update(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_UPDATE_INTERVAL, self._update)
        size = sum(stream.size for stream in self._output)
        if size == self._written_size:
            return
        self._written_size = size
        texts = [self._shown_part(stream).text(is_partial=True) for stream in self._output]
        self._show_new_lines(texts)
        self._step = self._step._replace(text=_join(*texts))
        with contextlib.suppress(LedgerError), self._run.workspace.ledger.transaction(durable=False):
            self._step = self._step._replace(id=self._write(is_final=False))

    def _shown_part(self, stream: BoundedBuffer) -> BoundedBuffer:
        if self._step.kind == StepKind.PRE:
            return stream.narrowed(MAX_OUTPUT_BYTES)
        return stream

    def _write(self, *, is_final: bool = True) -> int:
        if not self._run.id:
            return 0
        return steps.put_step(self._run.workspace.ledger, self._run.id, self._step, share=is_final)

    def _show_new_lines(self, texts: list[str]) -> None:
        if self._shown is None:
            self._shown = ["", ""]
            self._run.on_step(self._step._replace(text=""))
        for index, text in enumerate(texts):
            lines, shown = text[: text.rfind("\n") + 1], self._shown[index]
            if lines.startswith(shown):
                new = lines[len(shown) :]
            else:
                new = lines.rpartition(shown[-_OVERLAP:])[2]
            self._shown[index] = lines
            if new.strip():
                self._run.on_step(self._step._replace(kind=MORE_OUTPUT, title="", text=new.rstrip()))


def _join(stdout: str, stderr: str) -> str:
    text = clip(stdout.strip())
    # A progress meter writes one line over and over.
    last_versions = [line.rstrip("\r").rpartition("\r")[2] for line in stderr.strip().split("\n")]
    if stderr.strip():
        text += "\n".join(["\n[stderr]", *last_versions])
    return text.strip()

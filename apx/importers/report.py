"""What an import did, in words."""

from collections.abc import Iterator

from apx.importers.writer import Outcome
from apx.system.text import as_line, pluralize


def describe(outcomes: list[Outcome]) -> Iterator[str]:
    imported = [outcome for outcome in outcomes if outcome.status == "imported"]
    shared = []
    if len(imported) > 1:
        shared = [note for note in imported[0].notes if all(note in outcome.notes for outcome in imported)]
    for outcome in outcomes:
        if outcome.file is None:
            yield as_line(f"! {outcome.name} ({outcome.place}) is skipped")
        elif outcome.status == "imported":
            yield as_line(f"+ {outcome.file.stem}: {outcome.schedule}")
        else:
            yield as_line(f"= {outcome.name} is already {outcome.file}")
        yield from (f"    {as_line(note)}" for note in outcome.notes if note not in shared)
    if shared:
        yield "For each of them:"
        yield from (f"    {as_line(note)}" for note in shared)
    secrets = sorted({name for outcome in imported for name in outcome.secrets})
    if secrets:
        yield f"Credentials are now the secrets {', '.join(secrets)}."
    if imported and imported[0].file:
        yield f"Wrote {pluralize(len(imported), 'routine')}, off, to {imported[0].file.parent}."
        yield "Read each file, stop its job where it ran, and turn it on with `apx routines on ID`."
    else:
        yield "Nothing was imported."

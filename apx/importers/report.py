"""What an import did, in words."""

from collections.abc import Iterator

from apx.importers.writer import JobResult
from apx.system.text import as_line, pluralize


def describe(results: list[JobResult]) -> Iterator[str]:
    imported = [result for result in results if result.status == "imported"]
    shared = []
    if len(imported) > 1:
        shared = [note for note in imported[0].notes if all(note in result.notes for result in imported)]
    for result in results:
        if result.file is None:
            yield as_line(f"! {result.name} ({result.place}) is skipped")
        elif result.status == "imported":
            yield as_line(f"+ {result.file.stem}: {result.schedule}")
        else:
            yield as_line(f"= {result.name} is already {result.file}")
        yield from (f"    {as_line(note)}" for note in result.notes if note not in shared)
    if shared:
        yield "For each of them:"
        yield from (f"    {as_line(note)}" for note in shared)
    secrets = sorted({name for result in imported for name in result.secrets})
    if secrets:
        yield f"Credentials are now the secrets {', '.join(secrets)}."
    if imported and imported[0].file:
        yield f"Wrote {pluralize(len(imported), 'routine')}, off, to {imported[0].file.parent}."
        yield "Read each file, stop its job where it ran, and turn it on with `apx routines on ID`."
    else:
        yield "Nothing was imported."

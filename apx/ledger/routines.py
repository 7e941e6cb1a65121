"""Applied routines."""

import json
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from apx.ledger import Ledger

if TYPE_CHECKING:
    from apx.system.approved_scripts import ApprovedScripts

KEPT_OFF = "kept off"
"""The digest of a routine that was turned off while its file could not be edited, until the file says so too."""


class DeclaredRoutine(NamedTuple):
    """A routine as its file gives it, in the form that the ledger keeps."""

    id: str
    file: str
    """Relative to the project's folder."""
    digest: str
    scripts: "ApprovedScripts"
    action: str
    enabled: bool
    schedule: str
    timezone: str | None
    runs_on: str
    spec: str
    """Canonical JSON of a `spec.routine.Routine`."""
    rules: str = ""
    """Its `between`, `except` and `until`, as `schedule.rules.parse_rules` reads them."""
    after_routine: str | None = None


class AppliedRoutine(NamedTuple):
    """A routine as the ledger has it. It is a tuple because listings make one for each of many thousands."""

    key: int
    project_key: int
    project: str
    id: str
    file: str
    encoded_paths: str
    encoded_hashes: str
    """Read these two through `scripts`. They stay encoded because no listing needs them."""
    action: str
    enabled: bool
    schedule: str
    timezone: str | None
    runs_on: str
    since: float
    next_slot: float | None
    next_offset: float | None
    """The offset from UTC that the next slot had when it was planned, in seconds."""
    last_slot: float | None
    """The latest slot that ran or was missed."""
    last_offset: float | None
    paused_until: float
    """The later of its own pause and its project's; 0 when there is neither."""
    removed: bool
    last_success: float | None
    handled: str | None
    spec: str
    rules: str
    after_routine: str | None

    @property
    def scripts(self) -> "ApprovedScripts":
        from apx.ledger import script_columns

        return script_columns.decode(self.encoded_paths, self.encoded_hashes)

    @property
    def address(self) -> str:
        return f"{self.project}/{self.id}"

    @property
    def name(self) -> str:
        return str(json.loads(self.spec).get("name", self.id))

    def with_scripts(self, scripts: "ApprovedScripts") -> "AppliedRoutine":
        from apx.ledger import script_columns

        paths, hashes = script_columns.encode(scripts)
        return self._replace(encoded_paths=paths, encoded_hashes=hashes)


_SELECT = """
    SELECT r.key, project_key, p.name, id, file, words, scripts, action, enabled, schedule, timezone, runs_on, since,
        next_slot, next_offset, last_slot, last_offset,
        max(ifnull(r.paused_until, 0), ifnull(p.paused_until, 0)), r.removed, last_success, handled, spec,
        rules, after_routine"""
_DECLARED_COLUMNS = (
    "id",
    "file",
    "digest",
    "words",
    "scripts",
    "action",
    "enabled",
    "schedule",
    "timezone",
    "runs_on",
    "spec",
    "rules",
    "after_routine",
)
NOT_RUNNING = "NOT EXISTS (SELECT 1 FROM runs WHERE routine_key = r.key AND finished IS NULL)"


def list_all(ledger: Ledger, project_key: int | None = None) -> list[AppliedRoutine]:
    if project_key is None:
        return _select_by_project(ledger, "NOT r.removed")
    return select(ledger, "WHERE project_key = ? AND NOT r.removed ORDER BY id", project_key)


def specs(ledger: Ledger, project_key: int) -> list[str]:
    """List only the specs of a project's routines, which is far quicker than listing the routines."""
    return [
        spec for (spec,) in ledger.rows("SELECT spec FROM routines WHERE project_key = ? AND NOT removed", project_key)
    ]


def by_key(ledger: Ledger, key: int) -> AppliedRoutine:
    return select(ledger, "WHERE r.key = ?", key)[0]


def by_keys(ledger: Ledger, keys: Iterable[int]) -> list[AppliedRoutine]:
    return select(ledger, "WHERE r.key IN (SELECT value FROM json_each(?))", json.dumps(list(keys)))


def idle(ledger: Ledger, keys: Iterable[int]) -> list[AppliedRoutine]:
    """Return the routines with these keys that are not running."""
    return select(ledger, f"WHERE r.key IN (SELECT value FROM json_each(?)) AND {NOT_RUNNING}", json.dumps(list(keys)))


def with_id(ledger: Ledger, routine_id: str) -> list[AppliedRoutine]:
    """Return the routines with this id in every project, including removed ones."""
    return _select_by_project(ledger, "id = ?", routine_id)


def following(ledger: Ledger, routine: AppliedRoutine) -> list[AppliedRoutine]:
    """Return the routines whose `after` names this one."""
    clauses = "WHERE project_key = ? AND after_routine = ? AND NOT r.removed"
    return sorted(select(ledger, clauses, routine.project_key, routine.id), key=lambda each: each.id)


def ids(ledger: Ledger) -> list[str]:
    return [routine_id for (routine_id,) in ledger.rows("SELECT DISTINCT id FROM routines WHERE NOT removed")]


def approved_scripts(ledger: Ledger, project_key: int) -> "list[ApprovedScripts]":
    """Return the distinct approved scripts of a project's routines and servers."""
    from apx.ledger import script_columns

    rows = ledger.rows(
        """SELECT words, scripts FROM routines WHERE project_key = ?1 AND NOT removed
        UNION SELECT words, scripts FROM servers WHERE project_key = ?1""",
        project_key,
    )
    return [script_columns.decode(paths, hashes) for paths, hashes in rows]


def counts(ledger: Ledger) -> dict[int, int]:
    """Count each project's routines, by project key."""
    return dict(ledger.rows("SELECT project_key, count(*) FROM routines WHERE NOT removed GROUP BY 1"))


def declared(ledger: Ledger, project_key: int) -> dict[str, DeclaredRoutine]:
    from apx.ledger import script_columns

    rows = ledger.rows(
        f"SELECT {', '.join(_DECLARED_COLUMNS)} FROM routines WHERE project_key = ? AND NOT removed", project_key
    )
    decode = cache(script_columns.decode)
    return {
        routine_id: DeclaredRoutine(routine_id, file, digest, decode(paths, hashes), *rest)
        for routine_id, file, digest, paths, hashes, *rest in rows
    }


def put(ledger: Ledger, project_key: int, routines: Iterable[DeclaredRoutine], now: float) -> None:
    """Add or update routines. One whose scheduling fields changed is marked to have its next slot planned again."""
    from apx.ledger import script_columns

    same_slots = "(removed, enabled, schedule, timezone, runs_on, rules) IS (0, ?7, ?8, ?9, ?10, ?12)"
    columns = ", ".join(_DECLARED_COLUMNS)
    updates = ", ".join(f"{column} = excluded.{column}" for column in _DECLARED_COLUMNS[1:])
    ledger.execute_many(
        f"""INSERT INTO routines ({columns}, project_key, since, planned)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 9e999) ON CONFLICT (project_key, id) DO UPDATE SET
            {updates}, removed = 0, paused_until = iif(removed, NULL, paused_until),
            since = iif(schedule = ?8, since, ?15), planned = iif({same_slots}, planned, 9e999)""",
        (
            (routine_id, file, digest, *script_columns.encode(scripts), *rest, project_key, int(now))
            for routine_id, file, digest, scripts, *rest in routines
        ),
    )


def remove(ledger: Ledger, project_key: int, routine_ids: Iterable[str]) -> None:
    ledger.execute_many(
        "UPDATE routines SET removed = 1, next_slot = NULL WHERE project_key = ? AND id = ?",
        ((project_key, routine_id) for routine_id in routine_ids),
    )


def kept_off(ledger: Ledger, project_key: int) -> dict[str, str]:
    """Return the file of each routine that is `KEPT_OFF`, by id."""
    sql = "SELECT id, file FROM routines WHERE project_key = ? AND digest = ? AND NOT removed"
    return dict(ledger.rows(sql, project_key, KEPT_OFF))


def end_kept_off(ledger: Ledger, project_key: int, routine_id: str) -> None:
    ledger.execute("UPDATE routines SET digest = '' WHERE project_key = ? AND id = ?", project_key, routine_id)


def paused(ledger: Ledger, now: float) -> list[AppliedRoutine]:
    """Return the routines that are on, and have a pause of their own."""
    return select(ledger, "WHERE r.paused_until > ? AND enabled AND NOT r.removed ORDER BY p.name, id", now)


def pause(ledger: Ledger, key: int, until: float | None) -> None:
    ledger.execute("UPDATE routines SET paused_until = ?, planned = 9e999 WHERE key = ?", until, key)


def watching_files(ledger: Ledger) -> list[AppliedRoutine]:
    """Return the routines that are on and have `files`."""
    watching = "SELECT key FROM routines INDEXED BY watching_files WHERE json_extract(spec, '$.files') IS NOT NULL"
    return select(ledger, f"WHERE r.key IN ({watching}) AND enabled AND NOT r.removed")


def has_upcoming_team_run(ledger: Ledger, now: float) -> bool:
    """Return whether a `team` routine is on, not paused, and has a slot due or ahead."""
    return any(team.next_slot is not None and team.paused_until <= now for team in teams(ledger))


def teams(ledger: Ledger) -> list[AppliedRoutine]:
    """Return the `team` routines, including removed ones."""
    from apx.spec.actions import ACTIONS

    # The names are written into the SQL so that SQLite can use the partial index `team_routines`.
    is_team = " OR ".join(f"action = '{name}'" for name, traits in ACTIONS.items() if traits.gathers_parked)
    return select(ledger, f"WHERE {is_team}")


def record_success(ledger: Ledger, key: int, started: float) -> None:
    ledger.execute("UPDATE routines SET last_success = ? WHERE key = ?", started, key)


def record_pre_digest(ledger: Ledger, key: int, handled: str) -> None:
    """Store the digest of the last `pre` output that the routine's action handled."""
    ledger.execute("UPDATE routines SET handled = ? WHERE key = ?", handled, key)


def set_interval_starts(ledger: Ledger, project_key: int, starts: Mapping[str, int]) -> None:
    """Make the intervals of routines that are off count from these moments, given by routine id."""
    with ledger.transaction():
        for routine_id, start in starts.items():
            ledger.execute(
                "UPDATE routines SET since = ? WHERE project_key = ? AND id = ?", start, project_key, routine_id
            )


def select(ledger: Ledger, clauses: str, *values: object) -> list[AppliedRoutine]:
    """Return the routines that SQL clauses pick. In them, `r` is the routine and `p` its project."""
    sql = f"{_SELECT} FROM routines r CROSS JOIN projects p ON p.key = project_key {clauses}"
    return list(map(AppliedRoutine._make, ledger.rows(sql, *values)))


def _select_by_project(ledger: Ledger, condition: str, *values: object) -> list[AppliedRoutine]:
    """Return routines in order of address. Going through the projects gives that order with no sort."""
    sql = f"""{_SELECT} FROM projects p CROSS JOIN routines r ON p.key = project_key
        WHERE {condition} ORDER BY p.name, id"""
    return list(map(AppliedRoutine._make, ledger.rows(sql, *values)))

import hashlib
import shutil
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from apx.errors import LedgerError
from apx.ledger import Ledger, migrations
from apx.ledger.connection import APPLICATION_ID, VERSION

ROWS = """
INSERT INTO projects (key, name, folder, identity) VALUES (1, 'acme', '/acme', 'acme');
INSERT INTO routines (key, project_key, id, file, digest, words, scripts, action, enabled, schedule, runs_on, since,
    planned, spec)
VALUES (1, 1, 'hello', 'hello.yaml', 'd', '[]', '{}', 'message', 1, 'manual', '', 0, 0,
    '{"action":"message","text":"Hi"}');
INSERT INTO runs (id, routine_key, origin, started, finished, outcome)
VALUES (1, 1, 'owner', 0, 1, 'ran'), (9, 1, 'owner', 2, 3, 'ran');
INSERT INTO steps (run_id, at, kind, title, text) VALUES (1, 0, 'pre', 'date', 'Monday');
DELETE FROM runs WHERE id = 9;
"""
NEW_RUN = "INSERT INTO runs (routine_key, origin, started, outcome) VALUES (1, 'file', 5, 'running') RETURNING id"


def edit(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return [*database.execute("PRAGMA user_version"), *database.iterdump()]


def names(path, kind):
    with closing(sqlite3.connect(path)) as database:
        return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = ?", [kind])}


@pytest.fixture
def old(tmp_path):
    """The path of a small ledger of format 1."""
    path = tmp_path / "ledger.db"
    schema = "".join(file.read_text() for file in sorted((migrations.SCHEMA / "1").glob("*.sql")))
    header = f"PRAGMA journal_mode = WAL; PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1;"
    edit(path, f"{header} BEGIN; {schema} {ROWS} COMMIT;")
    return path


@pytest.fixture
def latest_migration(tmp_path, monkeypatch):
    """A copy of the newest migration's folder, for a test to add a file to."""
    schema = shutil.copytree(migrations.SCHEMA, tmp_path / "schema")
    monkeypatch.setattr(migrations, "SCHEMA", schema)
    return schema / str(VERSION)


def test_the_released_schema_is_never_edited():
    content = b"".join(file.read_bytes() for file in sorted((migrations.SCHEMA / "1").glob("*.sql")))

    assert hashlib.sha256(content).hexdigest() == "cdf980d052948ec33455e986ebfa70f418600184200e35158299bdd1b29dae9d"


def test_every_migration_folder_is_applied():
    numbers = sorted(int(folder.name) for folder in migrations.SCHEMA.glob("[0-9]*"))

    assert numbers == list(range(1, VERSION + 1))


def test_a_rebuilt_table_keeps_its_children_indexes_and_sequence(old):
    with closing(Ledger(old)) as ledger:
        assert ledger.rows("SELECT run_id, text FROM steps") == [(1, "Monday")]
        assert ledger.value(NEW_RUN) == 10
        with pytest.raises(RuntimeError, match="UNIQUE"):
            ledger.value(NEW_RUN)

        ledger.execute("DELETE FROM runs")
        assert ledger.rows("SELECT * FROM steps") == []


def test_an_emptied_table_keeps_its_sequence(old):
    edit(old, "DELETE FROM steps; DELETE FROM runs;")

    with closing(Ledger(old)) as ledger:
        assert ledger.value(NEW_RUN) == 10


def test_an_upgraded_ledger_has_the_schema_of_a_new_one(old, tmp_path):
    schema = "SELECT type, name, sql FROM sqlite_master ORDER BY name"

    with closing(Ledger(old)) as upgraded, closing(Ledger(tmp_path / "new.db")) as new:
        assert upgraded.rows(schema) == new.rows(schema)
    assert not list(tmp_path.glob("new-format-*"))


def test_every_view_fits_the_tables(old):
    with closing(Ledger(old)) as ledger:
        for view in names(old, "view"):
            ledger.rows(f"SELECT * FROM {view}")
        assert ledger.rows("SELECT id FROM run_events") == [(1,)]


def test_an_upgrade_leaves_no_free_pages(old):
    edit(old, "UPDATE runs SET output = hex(zeroblob(500000))")

    with closing(Ledger(old)) as ledger:
        assert ledger.value("PRAGMA freelist_count") == 0
        assert old.stat().st_size < 1_500_000


def test_an_upgrade_stands_when_there_is_no_room_to_compact_the_ledger(old, monkeypatch):
    execute = Ledger.execute

    def refuse_to_compact(ledger, sql, *values):
        if sql == "VACUUM":
            raise LedgerError("The disk is full.")
        return execute(ledger, sql, *values)

    monkeypatch.setattr(Ledger, "execute", refuse_to_compact)

    with closing(Ledger(old)) as ledger:
        assert ledger.version() == VERSION


def test_the_ledger_is_first_copied_to_a_private_file(old):
    before = dump(old)
    old.with_name("ledger-format-1.partial").write_text("Left by an upgrade that was killed.")

    Ledger(old).close()

    (backup,) = old.parent.glob("ledger-format-*")
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert dump(backup) == before


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("DELETE FROM runs;", "would break references in steps"),
        ("CREATE OR REPLACE TABLE steps (id INTEGER PRIMARY KEY);", "no column named run_id"),
        ("DROP TABLE without_a_semicolon", "no such table"),
    ],
)
def test_a_faulty_migration_changes_nothing(old, latest_migration, statement, reason):
    (latest_migration / "zz.sql").write_text(statement)
    before = dump(old)

    with pytest.raises((LedgerError, RuntimeError), match=reason):
        Ledger(old)
    assert dump(old) == before


def test_rows_that_were_already_orphans_do_not_stop_an_upgrade(old):
    edit(old, "DELETE FROM runs;")

    with closing(Ledger(old)) as ledger:
        assert ledger.version() == VERSION


def test_sql_and_python_files_apply_in_name_order(old, latest_migration):
    (latest_migration / "zz-1.sql").write_text("CREATE TABLE trail (step);\n-- The end.\n")
    (latest_migration / "zz-2.py").write_text("def migrate(ledger): ledger.execute('INSERT INTO trail VALUES (2)')")
    (latest_migration / "zz-3.sql").write_text("UPDATE trail SET step = step + 1;")

    with closing(Ledger(old)) as ledger:
        assert ledger.rows("SELECT step FROM trail") == [(3,)]


def test_a_spec_that_a_migration_changes_is_stored_in_canonical_form(old, latest_migration):
    change = "UPDATE routines SET spec = json_set(spec, '$.name', 'Hello', '$.retries', 0);"
    (latest_migration / "zz.sql").write_text(change)

    with closing(Ledger(old)) as ledger:
        assert ledger.value("SELECT spec FROM routines") == '{"name":"Hello","action":"message","text":"Hi"}'


def test_a_spec_that_is_no_longer_valid_is_kept(old):
    edit(old, """UPDATE routines SET spec = '{"retries":99}';""")

    with closing(Ledger(old)) as ledger:
        assert ledger.value("SELECT spec FROM routines") == '{"retries":99}'


def test_a_ledger_is_not_upgraded_under_a_process_that_has_it_open(old, monkeypatch):
    """Like the released `apx serve`, this process reads the format once, and then keeps an idle connection."""
    monkeypatch.setattr(migrations, "_WAIT_FOR_OTHERS_MS", 50)
    program = (
        "import sqlite3, sys; database = sqlite3.connect(sys.argv[1]);"
        "print(database.execute('SELECT * FROM pragma_user_version').fetchall(), flush=True); sys.stdin.read()"
    )
    before = dump(old)

    with subprocess.Popen([sys.executable, "-c", program, old], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as older:
        older.stdout.readline()
        with pytest.raises(LedgerError, match="Stop `apx serve`"):
            Ledger(old)
        assert dump(old) == before

    with closing(Ledger(old)) as ledger:
        assert ledger.version() == VERSION


def test_others_can_write_as_soon_as_the_upgrade_is_over(old):
    with closing(Ledger(old)), closing(Ledger(old, 0.01)) as other:
        assert other.value(NEW_RUN) == 10

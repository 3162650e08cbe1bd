"""An ignored SQLite database is in no snapshot, yet a change to its schema can be taken out."""

import shutil

import pytest
from watched import answer

pytestmark = pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 program")

CHECK = '#!/bin/sh\nsqlite3 shop.db "INSERT INTO sale VALUES (1), (1); SELECT price FROM sale"\n'
RENAME = "ALTER TABLE sale RENAME COLUMN price TO cost"
APPLIED = "sqlite3 shop.db \"CREATE TABLE applied AS SELECT '2_cost.sql'\""


@pytest.fixture
def dev(shop):
    dev = shop({"check.sh": CHECK, ".gitignore": "*.db\n"})
    dev.run("true")
    dev.run("sqlite3 shop.db 'CREATE TABLE sale (price); CREATE TABLE stock (item)'")
    return dev


@pytest.mark.parametrize(
    ("change", "undo"),
    [
        (RENAME, "ALTER TABLE sale RENAME COLUMN cost TO price"),
        ("alter table sale rename to sales", "ALTER TABLE sales RENAME TO sale"),
        ("ALTER TABLE sale ADD COLUMN tax INTEGER", "ALTER TABLE sale DROP COLUMN tax"),
        ("CREATE UNIQUE INDEX once ON sale (price)", "DROP INDEX once"),
    ],
)
def test_a_change_to_the_schema_is_undone_in_the_copy(dev, change, undo):
    dev.run(f"sqlite3 shop.db '{change}'", id="schema")
    dev.run("sqlite3 shop.db 'ALTER TABLE stock RENAME COLUMN item TO sku'")
    trace = dev.verify()
    assert (answer(trace), trace.patch) == (("proven", "schema"), "")
    assert f"run `{undo}` on shop.db" in trace.next_checks[0]
    assert dev.quietly(f"sqlite3 shop.db '{undo}' && ./check.sh").returncode == 0


def test_a_migration_is_proven_and_not_the_step_that_applied_it(dev):
    dev.write("migrations/2_cost.sql", f"-- Plainer\n{RENAME};\n", id="migration")
    dev.run(f"cat migrations/*.sql | sqlite3 shop.db && {APPLIED} && cp shop.db backup.db")
    trace = dev.verify()
    assert answer(trace) == ("proven", "migration")
    assert trace.patch.count("diff --git") == 1


@pytest.mark.parametrize(
    "step",
    [
        f"sqlite3 trial.db 'CREATE TABLE sale (price); {RENAME}'",
        f"sqlite3 shop.db '{RENAME}' || true",
        f"echo '{RENAME};' > 2_cost.sql",
        f"echo '-- {RENAME};' > 2_cost.sql; {APPLIED}",
    ],
    ids=["another database", "it failed", "never applied", "a comment"],
)
def test_a_change_from_outside_is_not_that_of_a_step_that_spells_it_too(dev, step):
    dev.quietly(f"sqlite3 shop.db '{RENAME}'")
    dev.run("true")
    dev.run(step)
    assert answer(dev.verify()) == ("uncertain",)


def test_rows_cannot_be_put_back_and_the_answer_says_so(dev):
    dev.run("sqlite3 shop.db 'INSERT INTO stock VALUES (7)'")
    dev.run("sqlite3 shop.db 'DELETE FROM stock'", id="delete")
    trace = dev.verify("sqlite3 shop.db 'SELECT * FROM stock' | grep 7")
    assert answer(trace) == ("uncertain",)
    assert "The change of delete (table:stock)" in trace.reason
    assert "DELETE" not in trace.next_checks[0]

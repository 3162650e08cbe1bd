"""Copy the index's nodes and edges into Kuzu's file, through a process that sees nothing else."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from itertools import chain
from pathlib import Path
from typing import Any

from graphmem.graph import engine
from graphmem.graph.index import Index
from graphmem.graph.queries import shipped_query
from graphmem.graph.stored_texts import hunks_as_json
from graphmem.journal.files import remove_tree

Statement = tuple[str, dict[str, Any]]

_WORK = "copying-"
_LARGE = 64 << 20  # bytes, or about 250,000 steps
_SPARE = 64 << 20  # bytes, for the pages of which a small graph fills only a part
_GROWTH = 4  # the most that the file may grow by, for each byte of rows
_PASSED_ON = (
    "PATH",
    "HOME",
    "PYTHONHOME",
    "SYSTEMROOT",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
)  # others may be secret
_NAMED = "CROSS JOIN projects ON number = project"
# Each table's rows after a key, with the columns of `schema.cypher`. An edge cannot be copied before its ends.
_NODES = {
    "Step": """SELECT key, id, session, project, given_time, role, tool_name, gist, outcome, command
               FROM steps WHERE key > :key ORDER BY key""",
    "Resource": f"SELECT key, own.name, kind, projects.name, language FROM resources own {_NAMED} WHERE key > :key",
    "State": """SELECT key, since, noticed, how, note, hunks_as_json(hunks), undoes, carries
                FROM changes WHERE key > :key UNION ALL
                SELECT key, 0, noticed, 'seen', '', '[]', '[]', '[]' FROM first_states WHERE key > :key ORDER BY key""",
    "Problem": f"SELECT key, text, name FROM problems {_NAMED} WHERE key > :key",
}
_EDGES = {
    "OF": """SELECT key, resource FROM changes WHERE key > :key UNION ALL
             SELECT key, resource FROM first_states WHERE key > :key ORDER BY key""",
    "PRODUCED": "SELECT step, key FROM changes WHERE key > :key AND step NOT NULL",
    "USED": "SELECT step, state FROM uses WHERE step > :key",
    "DEPENDS_ON": """SELECT source, target, via, added FROM dependencies
                     WHERE source IN (SELECT resource FROM referrers WHERE written > :key) AND added > :key""",
    "SHOWED": "SELECT step, problem FROM showings WHERE step > :key",
    "FIXED": "SELECT step, problem, added FROM fixes WHERE added > :key",
    # An edge between projects is dated by its target, so that it is cut only with one of its ends.
    "CAUSED": """SELECT source, target, kind, evidence, iif(source_project IS NULL, added, target) FROM causes
                 WHERE added > :key AND kind <> 'proven' UNION ALL
                 SELECT source, target, kind, evidence, added FROM causes WHERE kind = 'proven'""",
    "RAN": "SELECT step, file, functions, recorded FROM traced_files",
}


def copy_rows(index: Index, file: Path, after: int | None) -> None:
    """Give the graph the rows after a key or, with None, make it anew.

    The file is moved aside while it is written. So it is whole whenever it is in its place, and a writer whose parent
    was killed can harm no later one.
    """
    for abandoned in file.parent.glob(f"{_WORK}*"):
        remove_tree(abandoned)
    folder = Path(tempfile.mkdtemp(prefix=_WORK, dir=file.parent))
    try:
        if after is None:
            file.unlink(missing_ok=True)
            first: list[Statement] = [(shipped_query("schema"), {})]
        else:
            first = _removals(index)
            file.rename(folder / file.name)
        index.db.create_function("hunks_as_json", 1, hunks_as_json)
        nodes, edges = (_export(index, tables, after or 0, folder) for tables in (_NODES, _EDGES))
        size = sum(path.stat().st_size * (_GROWTH if path.suffix == ".csv" else 2) for path in folder.iterdir())
        if size > 2 * _LARGE:  # until it is closed, Kuzu holds 70 MB for each million nodes and each table of edges
            batches = [[*first, *nodes], *([statement] for statement in edges)]
        else:  # outside a transaction, each statement would end in a checkpoint
            batches = [[("BEGIN TRANSACTION", {}), *first, *nodes, *edges, ("COMMIT", {})]]
        _run_writer(folder, file, batches, size + _SPARE)
        (folder / file.name).rename(file)
    finally:
        shutil.rmtree(folder)


def _removals(index: Index) -> list[Statement]:
    """Return the statements that drop what was rewound, and the edges of proofs, which are always copied whole."""
    removals: list[Statement] = [(shipped_query("drop_proofs"), {})] if index.setting("proofs") else []
    cuts = "SELECT cut, json_group_array(name) FROM projects WHERE cut NOT NULL GROUP BY cut"
    for key, names in index.db.execute(cuts):  # each query scans the graph, so as few as will do
        parameters = {"projects": json.loads(names), "key": key}
        removals += [(shipped_query(name), parameters) for name in ("cut_edges", "cut_states", "cut_nodes")]
    return removals


def _export(index: Index, tables: dict[str, str], after: int, folder: Path) -> list[Statement]:
    """Write the tables' rows as CSV, which is many times the quickest way in, and return the statements that copy."""
    statements: list[Statement] = []
    for table, query in tables.items():
        rows = index.db.execute(query, {"key": after})
        if first := rows.fetchone():
            with (folder / f"{table}.csv").open("w", encoding="utf-8", errors="replace", newline="") as file:
                csv.writer(file).writerows(chain([first], rows))
            statements.append(
                (f"COPY `{table}` FROM '{table}.csv' (header=false, auto_detect=false, parallel=false)", {})
            )
    return statements


def _run_writer(folder: Path, file: Path, batches: list[list[Statement]], most_bytes: int) -> None:
    job = {"path": list(map(os.path.abspath, sys.path)), "engine": engine.NAME, "file": file.name, "batches": batches}
    done = subprocess.run(
        [sys.executable, "-P", "-S", "-B", Path(__file__).with_name("writer.py")],
        input=json.dumps(job | {"sizes": engine.sizes_for(most_bytes)}),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        cwd=folder,
        env={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
    )
    if done.returncode:
        cause = done.stderr.strip()[-300:] or f"its writer ended with status {done.returncode}"
        raise engine.GraphFailure(f"{file}: {cause}. Nothing that was recorded is lost")

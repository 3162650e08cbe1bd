"""Writes a small memory with every kind of record, and what it holds, for all later versions to open.

python tests/journal/released/write.py NAME [URL]

Run it once for each new format. What it has written is never written again.
"""

import gzip
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from graphmem import Memory
from graphmem.journal.calls import write_call
from graphmem.record import CALLS

SCOPES = "default", "other"
HOOKED = {"session": "hooked", "role": "user", "via": "hook", "cwd": "/srv/shop/web"}


def tell(memory, watched):
    monday = memory.session("monday", **({"watch": watched} if watched else {}))
    monday.say("user", "Shrink the pool. Déploie 🙂 \0", id="request")
    monday.record("bash", {"command": "cat check.py"}, "import settings\n", exit_code=0, cwd="/srv/shop")
    if watched:
        (watched / "notes.txt").write_text("the pool is smaller\n")
    edit = {"file_path": "/srv/shop/settings.py", "old_string": "POOL = 24", "new_string": "POOL = 6"}
    monday.record("Edit", edit, "Updated.", id="cause", caused_by="request", state={"pool": 6}, cwd="/srv/shop")
    tuesday = memory.session("tuesday")
    tuesday.record("bash", {"command": "DB_PASSWORD=hunter2 python check.py"}, id="symptom", cwd="/srv/shop", time=4e9)
    tuesday.record("bash", {"command": "DB_PASSWORD=hunter2 python check.py"}, "POOL", exit_code=1, id="symptom")
    tuesday.record("bash", {"command": "cat long.log"}, "a line that is stored compressed\n" * 100, cwd="/srv/shop")
    memory._journal.append([HOOKED | {"id": id, "text": id} for id in ("heard", "unheard")])
    memory.session("forgotten", project="given").say("user", "never mind", id="gone")
    memory.forget(session="forgotten")
    memory.forget(step="unheard")

    memory.session("hers", user="ada").record("set_flag", {"name": "beta"}, "ok", access="write", shared=False)

    tea = memory.remember("The studio serves tea.", room="domain", topic="kitchen")
    memory.remember("Bring a flask.", replaces=tea)
    memory.restore(tea)
    memory.pin(memory.pin(tea), False)
    memory.forget(fact=memory.remember("My locker is called Zanzibar."))
    for source in "spreadsheet", "dashboard":
        memory.remember(f"Analysts get their numbers from a {source}.")
    memory.facts()
    write_call(memory._journal, "extraction", target="request", text="[]")
    if "proof" in CALLS:
        patch = "--- a/settings.py\n+++ b/settings.py\n@@ -1 +1 @@\n-POOL = 6\n+POOL = 24\n"
        write_call(
            memory._journal, "proof", target="symptom", caused_by=["cause"], text="Undone, it passes.", patch=patch
        )
    assert {call["kind"] for call in memory._journal.calls(*CALLS)} == set(CALLS)


def held_by(memory):
    memory.export(exported := io.StringIO())
    return {
        "records": list(map(json.loads, exported.getvalue().splitlines())),
        "projects": {step.id: step.project for step in memory.steps()},
    }


def main(name, url=None):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory(prefix="shop-") as watched:
        with Memory(url or folder, llm=lambda prompt: "yes") as memory, Memory(url or folder, SCOPES[1]) as other:
            tell(memory, Path(watched) if hasattr(memory.session("any"), "snapshot") else None)
            other.session("monday").say("user", "Another tenant's.", id="request")
            held = dict(zip(SCOPES, map(held_by, (memory, other)), strict=True))
        dump = ["pg_dump", "--inserts", "--no-owner", "--schema", "graphmem", url]
        stored = subprocess.check_output(dump) if url else Path(folder, "journal.sqlite").read_bytes()
    here = Path(__file__).parent
    (here / f"{name}.{'sql' if url else 'sqlite'}.gz").write_bytes(gzip.compress(stored, mtime=0))
    (here / f"{name}.json").write_text(json.dumps(held, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Records demo.jsonl: nine days of an agent's work on `toolshed`, the small service beside this script.

    python data/record_demo.py [FILE]

The requests, the agent's moves and the clock are scripted. Every command and edit really runs, on a copy of the
service, and what it printed is what is recorded. Only the copy's temporary folder is renamed.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
SHOWN_FOLDER = "/srv/toolshed"
TESTS = "python3 -m unittest discover -s tests"
DEPLOY = "scripts/deploy.sh staging"

STAGING_CONFIG = """\
extends = "base.toml"

[database]
path = "var/staging.db"

[web]
log_level = "DEBUG"
"""
DEPLOY_SCRIPT = """\
#!/bin/sh
# Usage: scripts/deploy.sh ENVIRONMENT
set -eu
export TOOLSHED_ENV="$1"
mkdir -p var releases
python3 -m toolshed.db
python3 -m toolshed.catalogue load seed/catalogue.csv
python3 -m scripts.smoke
tar -czf "releases/$1.tar.gz" toolshed config migrations
echo "deployed to $1"
"""
SMOKE_TEST = """\
import json

from toolshed.web import app

(body,) = app({"PATH_INFO": "/tools"}, lambda status, headers: print("GET /tools", status))
assert json.loads(body), "the catalogue is empty"
"""


class Agent:
    """An agent's tools, which work on a real folder and note each call in graphmem's native format."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.steps: list[dict[str, Any]] = []

    def begin(self, session: str, time: str, request: str) -> None:
        self._session, self._count, self._time = session, 0, datetime.fromisoformat(time).replace(tzinfo=UTC)
        self.hear(request)

    def hear(self, text: str) -> None:
        self._note(role="user", text=text)

    def say(self, text: str) -> None:
        self._note(role="assistant", text=text)

    def run(self, command: str, fails: bool = False) -> None:
        environment = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            ["sh", "-c", f"exec 2>&1; {command}"], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        if bool(done.returncode) != fails:
            sys.exit(f"`{command}` left the story, with status {done.returncode}:\n{done.stdout}")
        output = done.stdout.replace(str(self.folder), SHOWN_FOLDER)
        self._note(tool="bash", args={"command": command}, observation=output, exit_code=done.returncode)

    def read(self, *paths: str) -> None:
        for path in paths:
            self._note(tool="read_file", args={"path": path}, observation=(self.folder / path).read_text())

    def write(self, path: str, content: str) -> None:
        (self.folder / path).parent.mkdir(exist_ok=True)
        (self.folder / path).write_text(content)
        self._note(tool="write_file", args={"path": path, "content": content}, observation=f"Wrote {path}")

    def edit(self, path: str, old: str, new: str) -> None:
        before, after = (self.folder / path).read_text().split(old)  # raises unless it is there exactly once
        (self.folder / path).write_text(before + new + after)
        self._note(tool="edit_file", args={"path": path, "old": old, "new": new}, observation=f"Edited {path}")

    def _note(self, **fields: Any) -> None:
        time = self._time + timedelta(seconds=25 * self._count)
        place = {"id": f"{self._session}:{self._count}", "session": self._session, "time": time.isoformat()}
        self.steps.append(place | {"cwd": SHOWN_FOLDER} | fields)
        self._count += 1


def set_up_staging(agent: Agent) -> None:
    agent.begin("s1", "2026-03-02 09:10", "We need somewhere to try changes first. Set up staging and a deploy script.")
    agent.run("find . -type f | sort")
    agent.read("README.md", "config/base.toml", "toolshed/settings.py", "toolshed/db.py")
    agent.read("toolshed/catalogue.py", "toolshed/web.py")
    agent.write("config/staging.toml", STAGING_CONFIG)
    agent.write("scripts/smoke.py", SMOKE_TEST)
    agent.write("scripts/deploy.sh", DEPLOY_SCRIPT)
    agent.run(DEPLOY, fails=True)
    agent.run("chmod +x scripts/deploy.sh")
    agent.run(DEPLOY)
    agent.say("Staging is up. The first deploy failed because the script was not executable, which I fixed.")


def lengthen_loans(agent: Agent) -> None:
    agent.begin("s2", "2026-03-03 14:02", "The committee voted for two-week loans, renewable twice.")
    agent.read("toolshed/loans.py", "tests/test_toolshed.py")
    agent.edit("config/base.toml", "days = 7\nrenewals = 1", "days = 14\nrenewals = 2")
    agent.run(TESTS, fails=True)
    agent.edit("tests/test_toolshed.py", "date(2026, 5, 8)", "date(2026, 5, 15)")
    agent.run(TESTS)
    agent.hear("Good. Put it on staging.")
    agent.run(DEPLOY)
    agent.say("Loans now last 14 days with two renewals, and that is deployed to staging.")


def soften_reminders(agent: Agent) -> None:
    agent.begin("s3", "2026-03-04 11:30", "Members say the reminders come too late and sound rude.")
    agent.read("toolshed/reminders.py")
    agent.edit("config/base.toml", "days_before = 1", "days_before = 3")
    agent.edit("toolshed/reminders.py", "Return the {tool} by {due}.", "The {tool} is due back on {due:%A}. Thanks!")
    agent.edit("config/base.toml", '"The Toolshed"', '"Your neighbours at the Toolshed"')
    agent.run(TESTS)
    agent.say("Reminders now go out three days ahead, in friendlier words.")


def please_the_spreadsheet(agent: Agent) -> None:
    agent.begin("s4", "2026-03-05 16:45", "The treasurer's Excel opens our export as one long column.")
    agent.run("grep -n csv toolshed/catalogue.py")
    agent.say("Excel splits on semicolons wherever the comma is the decimal mark.")
    agent.edit("config/base.toml", 'delimiter = ","', 'delimiter = ";"')
    agent.hear("And list the most valuable tools first, for the insurer.")
    agent.edit("toolshed/catalogue.py", 'value FROM tools"', 'value FROM tools ORDER BY value DESC"')
    agent.run(TESTS)
    agent.say("The export now opens in columns, with the most valuable tools first.")


def cap_fees(agent: Agent) -> None:
    agent.begin("s5", "2026-03-06 10:05", "Someone owes 41 euros on a ladder. Cap late fees, and note when loans end.")
    agent.edit("config/base.toml", "late_fee_cents = 50", "late_fee_cents = 50\nmost_days_charged = 20")
    agent.edit(
        "toolshed/loans.py",
        "    return max(0, (returned - due).days) *",
        '    days = min((returned - due).days, settings["loans"]["most_days_charged"])\n    return max(0, days) *',
    )
    agent.read("migrations/001_start.sql")
    agent.write("migrations/002_returned.sql", "ALTER TABLE loans ADD COLUMN returned TEXT;\n")
    agent.run(TESTS)
    agent.say("Fees stop after 20 days. A migration adds the day of return, and will run at the next deploy.")


def tidy_up(agent: Agent) -> None:
    agent.begin("s6", "2026-03-09 13:20", "Staging's logs are too noisy, and the README doesn't say how to deploy.")
    agent.edit("config/staging.toml", 'log_level = "DEBUG"', 'log_level = "WARNING"')
    agent.edit("README.md", "export tools.csv\n", f"export tools.csv\n\nTo deploy to staging, run `{DEPLOY}`.\n")
    agent.edit("scripts/deploy.sh", "tar -czf", "tar --exclude=__pycache__ -czf")
    agent.hear("Also show more tools on a page, in alphabetical order.")
    agent.edit("config/base.toml", "page_size = 20", "page_size = 50")
    agent.edit("toolshed/web.py", "FROM tools LIMIT", "FROM tools ORDER BY name LIMIT")
    agent.run(TESTS)
    agent.say("Staging logs only warnings, the deploy is documented, and a page lists 50 tools by name.")


def ship_the_week(agent: Agent) -> None:
    agent.begin("s7", "2026-03-10 09:00", "Deploy last week's work to staging, please.")
    agent.run(TESTS)
    agent.run(DEPLOY, fails=True)
    agent.run("head -3 seed/catalogue.csv")
    agent.say("The staging deploy is failing, though the tests pass and the seed file does have that column.")


STORY = set_up_staging, lengthen_loans, soften_reminders, please_the_spreadsheet, cap_fees, tidy_up, ship_the_week


def record(destination: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        agent = Agent(Path(scratch, "toolshed").resolve())
        shutil.copytree(HERE / "toolshed", agent.folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        for session in STORY:
            session(agent)
        destination.write_text("".join(json.dumps(step) + "\n" for step in agent.steps))

        # Proof of the story's claim: with that one change undone, and no other, the deploy passes.
        agent.edit("config/base.toml", 'delimiter = ";"', 'delimiter = ","')
        agent.run(DEPLOY)


if __name__ == "__main__":
    record(Path(sys.argv[1]) if sys.argv[1:] else HERE / "demo.jsonl")

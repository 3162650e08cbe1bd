"""Of the files and commands that a session went on to use, how many were in a working set made before it began?

    python benchmarks/prefetch.py FOLDER [PROJECT...]

FOLDER holds transcripts. Each session of a project, but its first, is one case. Every method gets the session's first
prompt, the steps that other sessions had taken by then, and 1,000 tokens.

A file was used if the session read or changed it, and is in a text that has its whole path from the project's root.
A command was used if the session ran it, and is in a text that has its program and task, such as `npm run build`.
Commands that only look, and git and gh, are left out: no agent needs telling of them.

The baselines list earlier steps, one short line each with no repeats, by BM25 on their whole text or newest first.
The "names" baselines spend every byte on what is scored, with no word of why: they rank the same way, and list only
the paths and commands. "All earlier" has no budget: it lists every path and command that earlier sessions used.
"Its third" is the working set's commands and files alone, cut to a third of the budget.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from time import process_time

from baselines import bm25

from graphmem import Memory
from graphmem.effects.calls import call_of
from graphmem.effects.rules import load_rules
from graphmem.model import Step
from graphmem.model.experience import WorkingSet

BUDGET = 1000
FILES = """MATCH (step:Step)-[:USED|PRODUCED]->(:State)-[:OF]->(file:Resource {kind: 'file'})
           RETURN step.id AS step, collect(DISTINCT file.name) AS names"""


@dataclass
class Use:
    step: Step
    files: list[str]
    commands: list[str]

    @property
    def names(self) -> list[str]:
        return self.files + self.commands

    @property
    def line(self) -> str:
        """Paths are from the root, however the step spelt them."""
        gist = self.step.gist
        return " ".join([gist, *(name for name in self.names if name not in gist)])

    @property
    def text(self) -> str:
        return f"{self.step.text or ''} {json.dumps(self.step.args)} {self.step.observation or ''}"


@dataclass
class Case:
    prompt: str
    earlier: list[Use]
    files: set[str]
    commands: set[str]


def use_of(step: Step, files: list[str]) -> Use:
    if not step.tool or step.outcome == "refused":
        return Use(step, [], [])
    call = call_of({"tool": step.tool, "args": step.args}, load_rules())
    ran = [command.words for command in call.commands if command.runs or command.rule.does == "install"]
    commands = [
        " ".join([program, *takewhile(re.compile(r"[a-z][\w:-]*").fullmatch, rest[: 1 + (rest[:1] == ["run"])])])
        for program, *rest in ran
        if program not in ("git", "gh") and re.fullmatch(r"[\w./-]+", program)
    ]
    only_searched = call.kind == "search" or (call.does("search", "list", "look", "git") and not call.does("show"))
    return Use(step, [] if only_searched else sorted(name for name in files if name[0] not in "/~"), commands)


def cases_of(uses: list[Use]) -> Iterator[Case]:
    sessions = defaultdict(list)
    for use in uses:
        sessions[use.step.session].append(use)
    for name, own in sessions.items():
        asked = next((use.step for use in own if use.step.role == "user" and use.step.origin != "host"), None)
        began = own[0].step.time
        earlier = [use for use in uses if use.step.session != name and use.step.time < began]
        files, commands = ({name for use in own for name in getattr(use, kind)} for kind in ("files", "commands"))
        if asked and earlier and (files or commands):
            yield Case(asked.text, earlier, files, commands)


def within_budget(lines: Iterable[str]) -> str:
    text = ""
    for line in dict.fromkeys(lines):
        if len(f"{text}{line}\n".encode()) <= BUDGET * 4:
            text += f"{line}\n"
    return text


def baselines(case: Case) -> dict[str, str]:
    steps = [use for use in case.earlier if use.step.origin != "host"]
    orders = {"BM25": [steps[at] for at in bm25([use.text for use in steps], case.prompt)], "newest": steps[::-1]}
    return (
        {name: within_budget(use.line for use in order) for name, order in orders.items()}
        | {f"{name} names": within_budget(x for use in order for x in use.names) for name, order in orders.items()}
        | {"all earlier": "\n".join(name for use in steps for name in use.names)}
    )


def third_of(found: WorkingSet) -> str:
    """Return the text of the commands and files alone, cut to a third of the budget."""
    items = tuple(item for item in found.items if item.section in ("procedures", "files"))
    text = str(found.model_copy(update={"items": items})).partition("\n")[2]
    return text.encode()[: BUDGET * 4 // 3].decode(errors="ignore")


def share(names: set[str], text: str) -> float:
    return mean(bool(re.search(rf"(?<![\w/.-]){re.escape(name)}(?![\w/:-]*\w|\.\w)", text)) for name in names)


def projects_in(everything: Memory, wanted: list[str]) -> dict[str, list[Use]]:
    files, projects = {row["step"]: row["names"] for row in everything.cypher(FILES)}, defaultdict(list)
    for step in everything.steps():
        if step.time and (step.project in wanted or not wanted):
            projects[step.project].append(use_of(step, files.get(step.id, [])))
    return projects


def replayed(uses: list[Use], records: dict[str, str], folder: Path) -> Iterator[tuple[Case, Memory]]:
    """With a memory that has been given only the case's earlier steps."""
    with Memory(folder / "memory", project=uses[0].step.project) as memory:
        known = set()
        for number, case in enumerate(cases_of(uses)):
            new = [use.step.id for use in case.earlier if use.step.id not in known]
            known.update(new)
            if new:
                (file := folder / f"{number}.jsonl").write_text("".join(map(records.get, new)), encoding="utf-8")
                memory.ingest(file)
            memory.facts()  # so that deriving is not timed
            yield case, memory


def report(title: str, results: list[tuple[Case, dict[str, str]]]) -> None:
    print(f"\n{title}: {len(results)} sessions\n{'':14}  both  files  commands  tokens")
    for method in results[0][1]:
        shares = [
            mean([share(names, texts[method]) for case, texts in results if (names := pick(case))] or [0])
            for pick in (lambda case: case.files | case.commands, lambda case: case.files, lambda case: case.commands)
        ]
        tokens = mean(len(texts[method].encode()) / 4 for _, texts in results)
        print(f"{method:14} {shares[0]:.3f}  {shares[1]:.3f}  {shares[2]:8.3f}  {tokens:6.0f}")


def main(transcripts: Path, wanted: list[str]) -> None:
    with TemporaryDirectory() as scratch, Memory(Path(scratch, "all")) as everything:
        everything.ingest(transcripts)
        everything.export(exported := Path(scratch, "all.jsonl"))
        with exported.open(encoding="utf-8") as lines:
            records = {json.loads(line)["id"]: line for line in lines}
        results, seconds = defaultdict(list), []
        for number, (project, uses) in enumerate(projects_in(everything, wanted).items()):
            for case, memory in replayed(uses, records, Path(scratch, str(number))):
                began = process_time()
                found = memory.prefetch(case.prompt, BUDGET)
                seconds.append(process_time() - began)
                results[project].append(
                    (case, {"graphmem": str(found), "its third": third_of(found)} | baselines(case))
                )
    for project, own in results.items():
        report(project, own)
    report("All", [result for own in results.values() for result in own])
    print(f"\nprefetch took {median(seconds):.2f} s of CPU (median), at most {max(seconds):.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])

"""What the policy knows of a result: what it showed, changed or reported, and what it refers to."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from graphmem.effects.calls import call_of
from graphmem.effects.code.references import mentions
from graphmem.effects.extract import effects_of
from graphmem.effects.rules import Rules
from graphmem.effects.words import shorten, split_lines
from graphmem.errors import tolerated
from graphmem.experience.routines import Routine, Routines
from graphmem.journal.redaction import PLACEHOLDER
from graphmem.model.effect import Activity, Alter, Effects, Replace, Run, Saw, Sed, Write
from graphmem.record import Record

_WORD = re.compile(r"(?:(?<=/)|^)[\w-]{1,60}(?:\.\w{1,10}){1,3}\b|[\w-]{6,}", re.MULTILINE)  # a file's name, or a word
_NOT_PLAIN = re.compile(r"[a-z][A-Z]|[^\W_][_-]+[^\W_]|\d[a-z]|[a-z]\d|\.[a-z]")
_LONGEST_NAME = 60
_MOST_LINES = 400  # of a text, that are searched for references


@dataclass
class Traits:
    text: str
    rules: Rules
    effects: Effects
    shows: list[str] = field(default_factory=list)  # the files that it is a read of
    is_whole: bool = False  # whether it shows all of them
    edits: list[str] = field(default_factory=list)
    subject: str = ""  # what it tried to do
    runs: list[Routine] = field(default_factory=list)  # the commands that passed, or the one that failed

    def settles(self, failure: "Traits") -> bool:
        """Return whether this success ends a failure. A pass of all the tests ends that of some."""
        if failure.runs:
            return any(run.covers(failure.runs[0]) for run in self.runs)
        return self.subject == failure.subject

    @property
    def activity(self) -> Activity:
        return self.effects.activity

    @cached_property
    def what(self) -> str:
        return shorten(self.effects.gist, 100) + (" (failed)" if self.effects.outcome == "failed" else "")

    @cached_property
    def names(self) -> list[str]:
        """The names in the text, commonest first, but with those that may only be prose last."""
        words = Counter(_WORD.findall(re.sub(PLACEHOLDER, " ", self.text)))
        found = filter(_is_name, (word for word, _ in words.most_common()))
        return sorted(found, key=lambda name: name.replace("-", "").isalpha() and "-" in name)

    @cached_property
    def refers_to(self) -> list[str]:
        """Paths and modules, by their last parts: those that a file's lines name, or a command and its output."""
        operations = self.effects.operations
        seen = [operation for operation in operations if isinstance(operation, Saw) and operation.path in self.shows]
        texts = [([*saw.numbered.values(), *saw.unplaced], self.rules.language_of(saw.path)) for saw in seen]
        ran = [(operation.lines, "shell") for operation in operations if isinstance(operation, Run)]
        found = (
            mention
            for lines, language in texts or [(split_lines(self.text)[::-1], "any"), *ran]
            for line in lines[:_MOST_LINES]
            for mention in mentions(line, language, self.rules)
        )
        return list(dict.fromkeys(mention.target for mention in found if mention.form in ("path", "module")))


@lru_cache(maxsize=4096)  # each turn asks again about all the results before it
def traits_of(call_json: str, observation: str, rules: Rules, routines: Routines) -> Traits:
    step: Record = json.loads(call_json) | {"observation": observation}
    traits = Traits(step["observation"], rules, Effects(gist=step["tool"]))
    with tolerated(step["tool"]):
        call, effects = call_of(step, rules), effects_of(step, rules)
        traits.effects = effects
        is_read = effects.activity == "look" and call.kind != "search" and not call.does("search")
        seen = [
            saw for saw in effects.operations if is_read and isinstance(saw, Saw) and (saw.numbered or saw.unplaced)
        ]
        traits.shows, traits.is_whole = [saw.path for saw in seen], all(saw.whole for saw in seen)
        traits.edits = [edit.path for edit in effects.operations if isinstance(edit, Write | Replace | Sed | Alter)]
        on_a_file = call.kind in ("read", "write", "edit")
        traits.subject = effects.gist if on_a_file else effects.check or effects.gist
        if effects.activity == "run" and effects.check:
            is_pass = effects.outcome == "ok"
            traits.runs = routines.passed(effects.check) if is_pass else routines.of(effects.check)[-1:]
    return traits


def names_in(text: str) -> set[str]:
    """Return the identifiers, file names and ids: words that a model could not spell without having seen them.

    >>> sorted(names_in("Raised pool_size in loadConfig, see bin/deploy.sh and 9f8e7d6c"))
    ['9f8e7d6c', 'deploy.sh', 'loadConfig', 'pool_size']
    """
    return set(filter(_is_name, _WORD.findall(text)))


@lru_cache(maxsize=50_000)
def _is_name(word: str) -> bool:
    return len(word) <= _LONGEST_NAME and _NOT_PLAIN.search(word) is not None

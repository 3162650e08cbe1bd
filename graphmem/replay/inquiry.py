"""From a failing copy to what can truthfully be said of it. Every doubt is a reason to withhold the word "proven"."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from graphmem.effects.watched import Patterns
from graphmem.effects.words import shorten
from graphmem.model import Verdict
from graphmem.record import Record
from graphmem.replay import exposing, failures, search, sources
from graphmem.replay.history import State
from graphmem.replay.lab import Lab, some
from graphmem.replay.moves import Move
from graphmem.replay.products import Build
from graphmem.replay.search import cures
from graphmem.workspace.git import FILE, Content

_SUSPECTS_FIRST = 4  # then bisection is the shorter way
_MOST_SOURCES = 4
_MOST_FAULTS = 3
_TIMES = {2: "twice"}
BUILD_FIRST = (
    "If the command uses something that is built, verify again with the build first in it, "
    "unless that writes outside the folder."
)
_ELSEWHERE = "The cause may lie outside the folder, or in what snapshots leave out."


class Finding(NamedTuple):
    verdict: Verdict
    reason: str
    moves: tuple[Move, ...] = ()  # to put first
    cured: State | None = None  # a state in which the check passes
    advice: str = ""


@dataclass
class Inquiry:
    lab: Lab
    suspects: list[Move]  # best first
    last_pass: Record | None
    known: Patterns

    def find(self) -> Finding | None:
        """None if no move brings the symptom in."""
        lab = self.lab
        if move := next((move for move in self.suspects[:_SUSPECTS_FIRST] if cures(lab, move)), None):
            return self.weigh(move)
        low = search.last_good(lab, self._passed_at)
        turns = []
        for move in search.turning_points(lab, low) if low is not None else ():
            if cures(lab, move):
                return self.weigh(move)
            turns += [] if self._is_cleared(move) else [move]
        if turns and (finding := self._not_alone(turns[0], low or 0)):
            return finding
        if move := next((move for move in self.suspects[_SUSPECTS_FIRST:] if cures(lab, move)), None):
            return self.weigh(move)
        if turns and search.outcome_after(lab, low or 0) == "passes":  # or else it only let the check get that far
            return Finding("uncertain", self._only_first_shows(turns[0]), (turns[0],))
        return None

    def weigh(self, move: Move) -> Finding:
        """The check passes without this move. Is that because it is the cause?"""
        lab, history = self.lab, self.lab.history
        if self._is_cleared(move):
            finding = self.always_fails()
            return finding._replace(reason=f"{finding.reason} Taking out {move.name} only avoids it.")
        cured = history.without([move]).state
        feeders = sources.feeders(history, move, set(lab.built), lab.copy.root)
        carried = sources.writers(history, move) if move.only_carries else []
        if source := next((other for other in (carried + feeders)[:_MOST_SOURCES] if cures(lab, other)), None):
            finding = self.weigh(source)
            return finding._replace(reason=f"{finding.reason} {move.name} only carried it on.")
        if tests := self._tests_added(move, cured):
            return self._exposed(move, tests)
        if doubt := self._doubt(move, cured, feeders):
            return doubt
        partner = search.partner_of(lab, move)
        if partner and not self._tests_added(partner, history.without([partner]).state):
            return self._together(move, partner)
        return self._proven(move, cured)

    def _proven(self, move: Move, cured: State) -> Finding:
        times = self.lab.repeat(cured, move.name)
        shown = _TIMES.get(times, f"{times} times")
        reason = f"{self.lab.quoted} fails with {move.name} and passes without it, each shown {shown}."
        return Finding("proven", reason, (move,), cured)

    def _doubt(self, move: Move, cured: State, feeders: list[Move]) -> Finding | None:
        lab, history, files = self.lab, self.lab.history, some(list(move.files))
        passes = f"{self.lab.quoted} passes without {move.name}"
        if not move.step:
            lab.repeat(cured, move.name)
            return Finding("uncertain", f"{passes}, in {files}. No recorded step is shown to be at fault.", (), cured)
        if feeders:
            reason = (
                f"{passes}, but that step seems only to have built {some(sorted(move.derived))} from other files, "
                f"which {some([other.name for other in feeders])} changed, and the command does not build it again."
            )
            advice = build_first([Build(move.call, sorted(move.derived))]) if move.call else BUILD_FIRST
            return Finding("uncertain", reason, (*feeders[:2], move), advice=advice)
        if inputs := sources.unwatched_inputs(history, move, lab.copy.root, list(lab.copy.products())):
            reason = f"{passes}, but that step may only have passed on a fault in {some(inputs)}, which is ignored."
            return Finding("uncertain", reason, (move,), cured)
        if sources.cannot_write(history, move, lab.copy.root, self.known):
            reason = (
                f"{passes}, but nothing in what that step ran writes files, so {files} may have changed from outside."
            )
            return Finding("uncertain", reason, (move,), cured)
        if inexact := sorted(set(lab.copy.inexact(cured)) - set(lab.copy.inexact(history.end))):
            reason = f"{passes}, but snapshots hold only a part of {some(inexact)}, so that state is not exact."
            return Finding("uncertain", reason, (move,))
        return None

    def _tests_added(self, move: Move, cured: State) -> set[str]:
        """The files whose undoing takes away the check, and not the fault."""
        failing, passing = self.lab.failure.output, self.lab.trial(cured, f"without {move.name}").output
        tests = exposing.tests_added(move, failing, self.known)
        tests |= exposing.tests_enforced(move, self.lab.history.watched, passing, failing, self.known)
        return tests or (set(move.files) if exposing.ran_less(passing, failing, self.known) else set())

    def _exposed(self, move: Move, tests: set[str]) -> Finding:
        lab = self.lab
        rest = lab.history.without([move], sparing=tests).state
        if lab.passes(rest, f"without {move.name}, but with its tests"):
            code = replace(move, files={path: pair for path, pair in move.files.items() if path not in tests})
            lab.history.moves[lab.history.moves.index(move)] = code
            return self._doubt(code, rest, []) or self._proven(code, rest)
        older = search.partner_of(lab, move)
        is_older = older and lab.history.moves.index(older) < lab.history.moves.index(move)
        if older and is_older and not self._tests_added(older, lab.history.without([older]).state):
            finding = self.weigh(older)
            return finding._replace(reason=f"{finding.reason} {move.name} only added the test that shows it.")
        reason = (
            f"{self.lab.quoted} passes without {move.name} only because it then checks less ({some(sorted(tests))}). "
            "What that step added never passed: the fault is older than the snapshots, or in the step itself."
        )
        return Finding("uncertain", reason, (move,))

    def _together(self, move: Move, partner: Move) -> Finding:
        """Each is needed. Replay cannot say which is at fault, unless the check was seen to pass between them."""
        lab, history = self.lab, self.lab.history
        feeders = sources.feeders(history, partner, set(lab.built), lab.copy.root)
        if move in feeders or (partner.only_carries and move in sources.writers(history, partner)):
            return self._proven(move, history.without([move]).state)
        earlier, later = sorted((move, partner), key=history.moves.index)
        both = f"{lab.quoted} fails only with both {earlier.name} and {later.name}, and passes without either"
        cured = history.without([later]).state
        if self._doubt(partner, history.without([partner]).state, feeders):
            return Finding("uncertain", f"{both}.", (earlier, later), cured)
        times = min(lab.repeat(history.without([one]).state, one.name) for one in (later, earlier))
        both += f", each shown {_TIMES.get(times, f'{times} times')}."
        if self.last_pass and self._was_in_the_last_pass(earlier) and not self._was_in_the_last_pass(later):
            return Finding("proven", f"{both} {self.last_pass['id']} passed between them.", (later, earlier), cured)
        return Finding("uncertain", f"{both} Which of them is at fault is for you to say.", (earlier, later), cured)

    @property
    def _passed_at(self) -> int:
        """How many moves had been made by the last pass."""
        return self.lab.history.count_at(self.last_pass) if self.last_pass else 0

    def _was_in_the_last_pass(self, move: Move) -> bool:
        return self.lab.history.moves.index(move) < self._passed_at

    def _is_cleared(self, move: Move) -> bool:
        """The check once passed with this move, on files with which it now fails. So something else has changed."""
        return self._was_in_the_last_pass(move) and search.outcome_after(self.lab, self._passed_at) == "fails"

    def _not_alone(self, turn: Move, low: int) -> Finding | None:
        """The symptom comes in with a move, yet stays when that is undone."""
        lab, history = self.lab, self.lab.history
        out: tuple[Move, ...] = (turn,)
        if exposing.tests_added(turn, lab.failure.output, self.known):
            older = search.partner_of(lab, turn)
            return self.weigh(older) if older else None
        while len(out) <= _MOST_FAULTS:
            variant, names = history.without(out), " and ".join(move.name for move in out)
            outcome = lab.trial(variant.state, f"without {names}").outcome
            if outcome == "passes":
                return self._several(out, variant.state, sorted(variant.clashes))
            if outcome != "fails":
                return None
            again = next(search.turning_points(lab, max(low, history.moves.index(out[-1])), out))
            if again in out:
                return None
            if cures(lab, again):
                return self.weigh(again)
            out += (again,)
        return None

    def _several(self, out: tuple[Move, ...], cured: State, clashes: list[str]) -> Finding:
        history, names = self.lab.history, " and ".join(move.name for move in out)
        later = [move for move in history.moves[history.moves.index(out[0]) + 1 :] if move not in out]
        rewriters = [move for move in later if not move.files.keys().isdisjoint(clashes)]
        if mended := next((move for move in reversed(rewriters[-_MOST_SOURCES:]) if cures(self.lab, move)), None):
            return self.weigh(mended)
        if clashes and len(out) == 1 and out[0].renames.keys() >= set(clashes):  # the edits stayed, under the old name
            return self.weigh(out[0])
        self.lab.repeat(cured, names)
        if not clashes:
            reason = f"{self.lab.quoted} passes only without all of {names}: each is enough to make it fail."
            return Finding("uncertain", reason, out, cured)
        reason = (
            f"The failure begins with {names}, which cannot be taken out alone: {some([m.name for m in rewriters])} "
            f"changed the same lines of {some(clashes)} again. With those lines as they were, it passes."
        )
        return Finding("uncertain", reason, (*out, *rewriters[-1:]), cured)

    def _only_first_shows(self, turn: Move) -> str:
        trial = self.lab.trial(self.lab.history.without([turn]).state, f"without {turn.name}")
        if trial.outcome == "fails":
            return f"The failure first shows with {turn.name}, but stays when that is taken out."
        said = "".join(f": {shorten(line)}" for line in failures.diagnostics(trial.output)[:1])
        return f"The failure first shows with {turn.name}. Without that, the command fails in another way{said}"

    def fails_throughout(self) -> str:
        if self.last_pass:
            return f"{self.lab.quoted} now fails even on the watched files with which {self.last_pass['id']} passed."
        return f"{self.lab.quoted} fails as far back as the snapshots go, so it may never have passed."

    def always_fails(self) -> Finding:
        """One more run, with rubbish in the likeliest files, tells whether the command reads them at all."""
        lab, history = self.lab, self.lab.history
        likeliest = [move for move in self.suspects if not self._was_in_the_last_pass(move)][:1]
        files = [path for move in likeliest for path in move.files if history.end[path]]
        spoilt = history.end | dict.fromkeys(files, Content(FILE, b"\x01) spoilt by graphmem (\n"))
        reason = self.fails_throughout()
        if files and lab.trial(spoilt, f"with {some(files)} spoilt").outcome == "fails":
            reason += (
                f" It takes no notice of the copy's {some(files)}. If it should, then it uses something built"
                " from that, or the original through an editable install or an absolute path."
            )
        return Finding("uncertain", f"{reason} {_ELSEWHERE}", advice=BUILD_FIRST)


def build_first(builds: list[Build]) -> str:
    """The commands are only named: the caller decides what runs."""
    told = (f"{one.call.record['id']} wrote {some(one.files, 1)} with `{shorten(one.line, 200)}`" for one in builds)
    return f"Verify again with the build first in the command, if it is safe to repeat: {'; then '.join(told)}."

"""Finds a move without which the check passes: among the suspects, and then by bisection."""

from collections.abc import Callable, Iterator

from graphmem.replay.history import State
from graphmem.replay.lab import Lab, Outcome
from graphmem.replay.moves import Move

_PROBES = (1 / 2, 3 / 4, 7 / 8, 1 / 4)  # where to look for a pass, if the history does not start with one


def cures(lab: Lab, *moves: Move) -> bool:
    """The check passes without these, and with all that came later."""
    variant = lab.history.without(moves)
    return not variant.clashes and lab.passes(variant.state, f"without {' and '.join(move.name for move in moves)}")


def first_bad(low: int, high: int, is_bad: Callable[[int], bool]) -> int:
    """The place of the move between a good count of moves and a bad one.

    >>> first_bad(0, 10, lambda count: count > 6)
    6
    """
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_bad(middle) else (middle, high)
    return low


def outcome_after(lab: Lab, count: int, state: State | None = None, but: str = "") -> Outcome:
    moves = lab.history.moves
    label = f"as it was after {moves[count - 1].name}" if count else "as it was when watching began"
    return lab.trial(lab.history.after(count) if state is None else state, label + but).outcome


def last_good(lab: Lab, last_pass: int) -> int | None:
    """A count of moves after which the check passes or, failing that, does not yet show the symptom."""
    total, others = len(lab.history.moves), []
    for count in dict.fromkeys([last_pass, 0, *(int(total * share) for share in _PROBES)]):
        if (outcome := outcome_after(lab, count)) == "passes":
            return count
        others += [count] if outcome == "fails in another way" else []
    return max(others, default=None)


def turning_points(lab: Lab, low: int, out: tuple[Move, ...] = ()) -> Iterator[Move]:
    """Where the symptom comes in and, if that differs, where the check stops passing. The moves `out` stay out."""
    history, but = lab.history, "".join(f", less {move.name}" for move in out)

    def outcome(count: int) -> Outcome:
        return outcome_after(lab, count, history.without(out, count=count).state, but)

    places = [first_bad(low, len(history.moves), lambda count: outcome(count) == "fails")]
    yield history.moves[places[0]]
    if outcome(places[0]) != "passes" and outcome(low) == "passes":
        yield history.moves[first_bad(low, places[0], lambda count: outcome(count) != "passes")]


def partner_of(lab: Lab, move: Move) -> Move | None:
    """If the move does no harm by itself, the one that makes it harmful."""
    history, place = lab.history, lab.history.moves.index(move)

    def outcome(count: int) -> Outcome:
        variant = history.early(move, count)
        if variant.clashes:
            return "fails in another way"
        return outcome_after(lab, count, variant.state, f", plus {move.name}" if count <= place else "")

    if outcome(0) == "fails":
        return None
    other = history.moves[first_bad(0, len(history.moves), lambda count: outcome(count) == "fails")]
    return other if other is not move and cures(lab, other) else None

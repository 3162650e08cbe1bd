"""Where no change to a watched file explains the failure, the inquiry goes on among the ignored ones."""

from contextlib import suppress
from itertools import islice

from graphmem.replay.inquiry import Finding, Inquiry, build_first
from graphmem.replay.lab import OutOfRuns, some
from graphmem.replay.products import Build, Products

_MOST_BUILDS = 4
_MOST_REVERSALS = 6


def conclude(inquiry: Inquiry, products: Products) -> Finding:
    if finding := inquiry.find():
        return finding
    unexplained = inquiry.always_fails()
    with suppress(OutOfRuns):
        if written := inquiry.lab.copy.products():
            found = _in_a_schema(inquiry, products, written) or _through_copies(inquiry, products, written)
            return found or _in_products(inquiry, products, written, unexplained)
    return unexplained


def _in_products(inquiry: Inquiry, products: Products, written: dict[str, int], unexplained: Finding) -> Finding:
    """A database or a build that is ignored keeps a fault in every state, unless the command makes it anew."""
    with inquiry.lab.lacking(written) as outcome:
        if outcome == "fails" and (finding := inquiry.find()):
            return finding._replace(reason=f"{finding.reason} The runs began without {some(written)}.")
    if outcome == "fails":
        return unexplained
    if builds := _needed(inquiry, products.builds(written)):
        files = some([path for build in builds for path in build.files])
        needs = f"It needs {files}, which snapshots leave out and it does not make anew."
        return Finding("uncertain", f"{inquiry.fails_throughout()} {needs}", advice=build_first(builds))
    hint = f"It does depend on ignored files that were written meanwhile: without {some(written)}, it {outcome}."
    return unexplained._replace(reason=f"{unexplained.reason} {hint}")


def _in_a_schema(inquiry: Inquiry, products: Products, written: dict[str, int]) -> Finding | None:
    lab, history = inquiry.lab, inquiry.lab.history
    for reversal in islice(products.reversals(written), _MOST_REVERSALS):
        step, path = reversal.record["id"], reversal.path
        rest = history.without(filter(None, [history.of_step(step)]))
        if rest.clashes or not lab.passes(rest.state | {path: reversal.before}, f"without {step}, also in {path}"):
            continue
        finding = inquiry.weigh(products.add_reversal(reversal))
        if not finding.cured or finding.cured[path] != reversal.before:
            return finding
        undo = f"`{'; '.join(reversal.statements)}`"
        return finding._replace(
            reason=f"{finding.reason} In the copy of {path}, {step} was undone with {undo}.",
            cured=finding.cured | {path: reversal.now},  # a patch cannot say it
            advice=f"To undo it, run {undo} on {path}, and apply the patch if there is one.",
        )
    return None


def _through_copies(inquiry: Inquiry, products: Products, written: dict[str, int]) -> Finding | None:
    """Nothing short of a proof is told, since the past of these copies is made up."""
    copies = products.add_copies(written)
    if not (copies and (finding := inquiry.find()) and finding.verdict == "proven" and finding.cured):
        return None
    undone = [path for path in copies if finding.cured[path] != inquiry.lab.history.end[path]]
    also = f" It was also taken out of {some(undone)}, where it had been copied." if undone else ""
    return finding._replace(reason=finding.reason + also)


def _needed(inquiry: Inquiry, builds: list[Build]) -> list[Build]:
    """Those without whose files the command does something else, in the order in which they ran."""
    needed = []
    for build in reversed(builds[:_MOST_BUILDS]):
        with inquiry.lab.lacking(build.files) as outcome:
            needed += [build] * (outcome != "fails")
    return needed

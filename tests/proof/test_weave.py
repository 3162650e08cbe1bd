"""Undoing any set of hunks agrees with the history that they came from."""

from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from graphmem.proof.experiment import RunResult
from graphmem.proof.search import GroupSearch
from graphmem.proof.weave import Weave
from graphmem.workspace.git import EXECUTABLE, FILE, Content
from graphmem.workspace.revision import Revision

texts = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n", b"\n", b"d\r\n"]), max_size=25).map(b"".join)
contents = st.builds(Content, st.sampled_from([FILE, FILE, EXECUTABLE]), texts | st.sampled_from([b"\0", b"a\nb"]))
folders = st.fixed_dictionaries({name: st.none() | contents for name in "xyz"})


def revisions_between(states):
    pairs = pairwise(states)
    return [Revision({p: (a[p], b[p]) for p in a if a[p] != b[p]}, f"s{n}", "") for n, (a, b) in enumerate(pairs)]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(folders, min_size=2, max_size=5))
def test_undoing_the_latest_revisions_gives_each_earlier_state(states):
    revisions = revisions_between(states)
    weave = Weave(revisions)
    for count, state in enumerate(states):
        later = {hunk for hunk in weave.hunks if hunk.revision in revisions[count:]}
        assert weave.with_overlaps(later) == later
        assert states[-1] | weave.undo(later) == state


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.sets(st.integers(0, 59), min_size=1, max_size=3), st.lists(st.floats(0.01, 9), min_size=60, max_size=60))
def test_shrinking_ends_at_exactly_the_hunks_that_are_needed(guilty, weights):
    files = {str(n): (Content(FILE, b"old\n"), Content(FILE, b"new\n")) for n in range(60)}
    weave = Weave([Revision(files, "s", "")])
    needed = {weave.hunks[n] for n in guilty}

    def test(group):
        return RunResult.PASSES if needed <= group else RunResult.OTHER if weave.hunks[0] in group else RunResult.FAILS

    search = GroupSearch(dict(zip(weave.hunks, weights, strict=True)), test, frozenset)
    assert search.shrink(frozenset(weave.hunks)) == needed

"""Takes one item out of a fact that lists several."""

from graphmem.facts.claims import Claim, stems_of
from graphmem.facts.rules import Cues, any_of, straight


def without_item(listing: Claim, withdrawal: Claim, cues: Cues) -> str | None:
    """Return the fact's text without the withdrawn items, or None if nothing of it would be left."""
    text, separator = listing.text.rstrip(".!"), any_of(cues.separators, False)
    items, joints = separator.split(text), ["", *(found[0] for found in separator.finditer(text))]
    opener = cues.find(cues.list_openers, straight(items[0]))
    head, items[0] = (items[0][: opener.end() + 1], items[0][opener.end() + 1 :]) if opener else ("", items[0])
    words = [stems_of(item, cues) for item in items]
    shared = [len(own & withdrawal.words) for own in words]
    kept = [at for at, own in enumerate(words) if shared[at] < max(shared) and shared[at] <= 0.6 * len(own)]
    # Without an "and", a comma is as likely to open a remark as another item.
    if not kept or not (any(joint.strip(", ") for joint in joints) or (opener and len(items) > 2)):
        return None
    if not opener and kept[0] > 0 and len(words[kept[0]]) <= 3:
        return None
    return f"{head}{items[kept[0]]}{''.join(joints[at] + items[at] for at in kept[1:])}."

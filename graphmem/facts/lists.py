"""Takes one item out of a fact that lists several."""

from graphmem.facts.claims import Claim, straight, words_of
from graphmem.facts.lore import Language, any_of


def without_item(listing: Claim, withdrawal: Claim, language: Language) -> str | None:
    """The fact's text without the items that are withdrawn, or None if nothing of it would be left."""
    text, separator = listing.text.rstrip(".!"), any_of(language.separators, False)
    items, joints = separator.split(text), ["", *(found[0] for found in separator.finditer(text))]
    opener = language.find(language.list_openers, straight(items[0]))
    head, items[0] = (items[0][: opener.end() + 1], items[0][opener.end() + 1 :]) if opener else ("", items[0])
    words = [words_of(item, language) for item in items]
    shared = [len(own & withdrawal.words) for own in words]
    kept = [at for at, own in enumerate(words) if shared[at] < max(shared) and shared[at] <= 0.6 * len(own)]
    # With no word to open it, only "and" tells a list from a sentence that has a comma.
    if not kept or not (opener or (joints[-1].strip(", ") and (kept[0] == 0 or len(words[kept[0]]) > 3))):
        return None
    return f"{head}{items[kept[0]]}{''.join(joints[at] + items[at] for at in kept[1:])}."

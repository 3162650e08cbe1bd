"""Tells a new message in a Gemini CLI log from an old one that is written again.

When the CLI compresses or replaces its history, it writes the turns that it keeps under new ids and times, and then
removes the old ids. So a message that repeats an earlier one is held back until the log shows which kind it is.
"""

from collections.abc import Callable, Container
from typing import Literal, NamedTuple

from graphmem.formats.content import Json
from graphmem.formats.run import Recent

Kind = Literal["new", "summary", "replay"]


class _Repeat(NamedTuple):
    message: Json
    id: str
    original: str  # the id of the latest message with the same content


class GeminiHistory:
    """Passes each message on to `read`, in order, with its id and kind."""

    def __init__(self, read: Callable[[Json, str, Kind], None]) -> None:
        self._read = read
        self._kinds: Recent[Kind] = Recent()  # by id
        self._originals: Recent[str] = Recent()  # a replay's id → that of the message as it was first written
        self._by_content: Recent[str] = Recent()
        self._held: list[_Repeat] = []
        self._after_summary = self._awaits_reply = False

    def add(self, message: Json, id: str, content: str | None, is_summary: bool) -> None:
        """Take the next message. `content` is a hash of what it says and calls, or None if it has neither."""
        if any(repeat.id == id for repeat in self._held):
            self._held = [held._replace(message=message) if held.id == id else held for held in self._held]
        elif id in self._kinds or not content:
            self._read(message, id, self._kinds.get(id, "new"))
        elif is_summary or (self._awaits_reply and message["type"] == "gemini"):  # the CLI acknowledges its summary
            self.release()
            self._after_summary, self._awaits_reply = True, is_summary
            self._pass(message, id, "summary")
        elif original := self._by_content.get(content):
            self._awaits_reply = False
            self._held.append(_Repeat(message, id, original))
        else:
            self.release()
            self._pass(message, id, "new")
        if content and id not in self._originals:
            self._by_content[content] = id

    def rewrite(self, *, kept: Container[str] | None = None, removed: Container[str] = ()) -> None:
        """Note that the history was replaced. A repeat that stays while its original goes was a replay."""
        self.release(lambda id: id in removed or (kept is not None and id not in kept))

    def release(self, is_removed: Callable[[str], bool] = lambda _: False) -> None:
        """Pass on the messages that were held back."""
        held, self._held = self._held, []
        for message, id, original in held:
            if self._after_summary or (is_removed(original) and not is_removed(id)):
                self._originals[id] = self.original_of(original)
            self._pass(message, id, "replay" if id in self._originals else "new")
        self._after_summary = self._awaits_reply = False

    def original_of(self, id: str) -> str:
        return self._originals.get(id, id)

    def _pass(self, message: Json, id: str, kind: Kind) -> None:
        self._kinds[id] = kind
        self._read(message, id, kind)

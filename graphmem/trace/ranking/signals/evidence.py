"""What a signal returns."""

from typing import NamedTuple


class Evidence(NamedTuple):
    points: float
    text: str
    direct: bool = False  # it ties this very change to the error, as a place on the path does not
    set_aside: str = ""  # the reason in two or three words, if this is what keeps a change off the list

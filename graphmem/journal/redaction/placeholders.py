"""The word that stands for a secret, and the key that keeps its reader from testing guesses."""

import hashlib
import re

# One plain word, so that a command, URL or config file parses as it did with the secret in it.
PLACEHOLDER = r"REDACTED_[0-9a-f]{10}"
PREFIX = "REDACTED_"
BLANK = PREFIX + "0" * 10  # stands for any secret, under any key
TAG_LENGTH = 3  # the last digits, which say which key made a placeholder
_DIGEST_LENGTH = 7
_UNKEYED = re.compile(r"REDACTED_([0-9a-f]{8}|[0-9a-f]{4})(?![0-9a-f])")
_LONG_SECRET = 24  # characters


def unkeyed_placeholder(secret: str) -> str:
    """Return the placeholder that SQLite journal 2, PostgreSQL journal 1 and their exports have for a secret."""
    digest = hashlib.blake2b(secret.encode(errors="replace"), person=b"graphmem").hexdigest()
    return PREFIX + digest[: 4 if len(secret) < _LONG_SECRET else 8]


class Key:
    """One scope's secret key."""

    def __init__(self, seed: str) -> None:
        self._key = hashlib.blake2b(seed.encode()).digest()
        self._tag = self._digest("", b"tag")[:TAG_LENGTH]

    def placeholder(self, secret: str) -> str:
        """Key the unkeyed placeholder, so that an upgraded step and a new one agree on the same secret."""
        return self._keyed(unkeyed_placeholder(secret))

    def rekeyed(self, text: str) -> str:
        """Replace each unkeyed placeholder with the one that this key gives for its secret."""
        return _UNKEYED.sub(lambda old: self._keyed(old[0]), text) if PREFIX in text else text

    def fingerprint(self, value: str) -> str:
        """Return a hash by which a value is recognised later. It never leaves the journal."""
        return self._digest(value, b"fingerprint")[:12]

    def _keyed(self, unkeyed: str) -> str:
        return PREFIX + self._digest(unkeyed, b"placeholder")[:_DIGEST_LENGTH] + self._tag

    def _digest(self, text: str, purpose: bytes) -> str:
        return hashlib.blake2b(text.encode(errors="replace"), key=self._key, person=purpose, digest_size=8).hexdigest()

"""The `replay` pack: what is known of tests, runners, generated files and package managers."""

import re
from collections.abc import Iterable

from graphmem.effects.rules import Rules, first_match


class ReplayPack:
    """Looks up the patterns in `extractors/replay.toml` by name."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules

    def patterns(self, name: str) -> tuple[re.Pattern[str], ...]:
        return self.rules.replay[name]

    def search(self, name: str, text: str) -> re.Match[str] | None:
        """Return the first match of any of the named patterns."""
        return first_match(self.patterns(name), text)

    def any_line(self, name: str, lines: Iterable[str]) -> bool:
        return any(self.search(name, line) for line in lines)

    def is_test(self, path: str) -> bool:
        return bool(self.search("test_files", path)) and not self.search("documents", path)

    def is_prose(self, path: str) -> bool:
        language = self.rules.languages.get(self.rules.language_of(path))
        return bool(language and language.prose)

"""Replaces secrets with placeholders, by the rules in `extractors/secrets.toml` and in the user's packs."""

from graphmem.journal.redaction.comparing import is_same_step, same_but_for_secrets, starts_but_for_secrets
from graphmem.journal.redaction.placeholders import PLACEHOLDER
from graphmem.journal.redaction.redactor import Redactor, redactor

__all__ = ["PLACEHOLDER", "Redactor", "is_same_step", "redactor", "same_but_for_secrets", "starts_but_for_secrets"]

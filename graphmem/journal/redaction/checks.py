"""Judges a value by its own characters: whether it reads as a secret, and as which kind."""

import re
from collections.abc import Callable
from enum import StrEnum
from functools import lru_cache


class ValueKind(StrEnum):
    """What a value that may be a secret looks like. `secrets.evidence.needs` says what context each kind needs."""

    COMPLEX = "complex"  # Autumn2031!, with every class of character
    DISGUISED = "disguised"  # Gr4niteOwl, open!sesame
    RANDOM = "random"  # Xk4mP9qLw2Zt
    NUMBERED = "numbered"  # Tundra-Fox-903, r00tbeer
    SUFFIXED = "suffixed"  # marzipan62, like the names of many users and databases
    HEX = "hex"  # long hex, or a UUID
    DIGEST = "digest"  # hex of the length of a commit's id
    NAME = "name"  # otter-lamp-44, Bootstrap5: far more often the name of something


_SHORTEST, _LONGEST_CHOSEN, _COMMIT_ID = 6, 64, 40
_WORD = re.compile(r"[A-Z]?(?=[a-z]{0,3}[aeiouy])[a-z]{3,}|(?<![A-Za-z])[A-Z]{3,}(?![a-z])")
_WORD_IN_PATH = re.compile(r"(?<![A-Za-z\d+])[a-z]{3,}(?![A-Za-z\d+])")
_CAMEL_WORD = re.compile(r"[A-Z][a-z]?[aeiou][a-z]")
_SNAKE_CASE = re.compile(r"(?=(?:.*[_.])?[a-z]{4,}(?:[_.]|$))[a-z\d]{1,12}(?:[_.][a-z\d]{1,12})+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_HEX = re.compile(r"(?i)(?=.*\d)(?:0x)?(?:[0-9a-f]{20,}+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_SYNTAX = re.compile(
    r"""(?x) .*(?: :// | :: | -> | [(\[{<>\\] | \.\. | \#L\d | && | \*\* | \.\* | %2[0C] | \$\d+[.,]\d ).*
    | [~.]?/[\w.@-]+/[\w./@-]*\.\w+                             # a path
    | [^@]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}                      # an address
    | [\w./@*$-]+\.[a-z]{1,5}\d?(?::\d+)*+                      # a file or a host
    | [\w./-]+@[0-9a-f]{7,}                                     # a commit, or a Java object
    | \W{0,2}v?\d[\d.,:/_TZ+-]*(?:[a-zA-Z]{1,5}\d?)?            # a number, a time or a size
    | [\w@/.-]+[@=_-]=?[\^~]?v?\d+\.\d.*                        # a version
    | [\d.]+[*^+].*                                             # arithmetic
    | (?:[A-Z]{0,4}|[a-z/-]+)\#\d{1,3} | [A-Z]{0,4}\#\d+(?:\#.*)? # an issue
    | [a-z_]+![rsa] | \w+%3A.*                                  # a format field, an escaped URL
    | (?:[a-z_]\w*\.)+[A-Za-z_]{6,}\d? | \w+\.[a-z_]{6,}        # an attribute
    | (?i: (?:0x|\#)?[0-9a-f:-]+ )"""
)
# Where a number is part of a term
_TERM = re.compile(
    r"""(?x) (?: (?<![A-Za-z]) | (?=[A-Z]) | (?<=[A-Z])(?![a-z]) )
    (?i: (?: sha|md|aes|rsa|base|utf|u?int|float|[hre]s|rfc|iso|pkcs|cve|ed|x|o?auth|argon|pbkdf|ipv|http|tls|ssl
           | win|arm|amd|char|vector|sheet|elf|python|py|perl|node|java|ubuntu|windows|iphone
           | ripemd|ec|asn|crc|ucs|latin|sqlite|urllib|blake|chacha|poly|curve|secp|krb|ntlm|socks|wpa|pop|gpt
         ) [_-]?v?\d
       | 2fa | i18n | l10n | a11y | k8s | e2e | log4j | b64 | s3(?-i:(?![a-z])) )
    | [a-z]V\d | [_.-]v\d+(?![A-Za-z]) | ^[Tt]est_? (?:[A-Z]|\w+_) \w*$
    | ^\w*(?:password|name|token|key|value|secret)\d$
    | (?:Error|Exception|Test|Field|Input|Form|Provider|Encoder|Hasher|Service)\d?$"""
)
# Where a symbol is an operator, a variable's mark or an escape
_OPERATOR = re.compile(
    r"""(?x) ^[-$@%&*+!?^#./] | %[0-9A-F]{2}.*%[0-9A-F]{2} | %[-.\d]*[sdfx](?![a-z]) | [_./-]\$ | \$[A-Z_]{3}
    | @v\d | [/_].*[/_].*[/_] | \.\w+\.[a-z] | /[a-z]{3,}[/?#]
    | [_/.].*[*^+] | [*^+].*[_/.] | -\d\#"""
)
_MEMBER_OR_HOST = re.compile(r"(?:[A-Z][a-z]+){2,}#[a-z]\w+|[a-z]{3,}@[a-z][a-z\d-]+|[a-z\d-]+@[a-z]+(?:-[a-z]+)+")
_INNER_CLASS = re.compile(r"[A-Za-z]+[$#][A-Za-z]+\d")
_SYMBOL = re.compile(r"[!@#$%^&*+?~]")
_DIGIT_FOR_LETTER = re.compile(r"[A-Za-z][013457]{1,2}[a-z]")
_LETTERS_FOR_DIGITS = str.maketrans("013457@$", "oieastas")


@lru_cache(maxsize=8192)
def kind_of(value: str) -> ValueKind | None:
    """Return the kind of secret that a value could be, or None for a word, a path, a version or code.

    >>> [str(kind_of(value)) for value in ("Summer2024!", "Gr4niteOwl", "Xk4mP9qLw2Zt", "marzipan62", "Bootstrap5")]
    ['complex', 'disguised', 'random', 'suffixed', 'name']
    >>> [kind_of(value) for value in ("incorrect", "sha256", "user.password", "OAuth2PasswordBearer", "lodash@4.17.2")]
    [None, None, None, None, None]
    """
    if len(value) < _SHORTEST:
        return None
    if _HEX.fullmatch(value):
        return ValueKind.DIGEST if len(value) == _COMMIT_ID else ValueKind.HEX
    if _SYNTAX.fullmatch(value):
        return None
    is_short = len(value) <= _LONGEST_CHOSEN
    if is_short and _SYMBOL.search(value) and not _OPERATOR.search(value) and (kind := _kind_with_symbols(value)):
        return kind
    if _is_noise(value):
        return ValueKind.RANDOM
    is_plain = is_short and re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z]{3})[A-Za-z\d][\w.-]+", value)
    return _kind_with_digits(value) if is_plain and not _TERM.search(value) else None


def _kind_with_symbols(value: str) -> ValueKind | None:
    has_word = _WORD.search(value.translate(_LETTERS_FOR_DIGITS))
    if _MEMBER_OR_HOST.fullmatch(value) or (has_word and _TERM.match(value)):
        return ValueKind.NAME
    if all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d")) and len(value) >= 8:
        if has_word and re.search("[!@#$%^&*]", value) and not _INNER_CLASS.fullmatch(value) and not _is_noise(value):
            return ValueKind.COMPLEX
        return ValueKind.RANDOM if len(value) > 24 or "+" in value else ValueKind.DISGUISED
    if not has_word or re.search("[_/.]", value):
        return None
    if re.search(r"\d", value) and re.search("[!@#$%^&]", value) and not _TERM.search(value):
        return (
            ValueKind.DISGUISED
            if len(value) >= 8 and not re.fullmatch(r"[a-z-]+[@#]\d+", value)
            else ValueKind.NUMBERED
        )
    if re.search(r"[A-Za-z]![A-Za-z]|[A-Z][a-z]+[#$%^&*][A-Z][a-z]|^[A-Z].*[a-z][@$][a-z]|[a-z][A-Z].*!$", value):
        return ValueKind.NUMBERED
    return ValueKind.NAME if re.search(r"[A-Za-z][@#$%^&][A-Za-z]|[a-z]!$", value) else None


def _kind_with_digits(value: str) -> ValueKind | None:
    parts = re.split(r"[_.-]", value)
    has_capital, has_lower = value != value.lower(), value != value.upper()
    if _SNAKE_CASE.fullmatch(value) and not re.search(r"\d\d$", value):
        return None
    if not has_lower or not _WORD.search(value.translate(_LETTERS_FOR_DIGITS)):
        return ValueKind.NAME if len(parts) == 1 or has_lower else None
    is_disguised = any(_DIGIT_FOR_LETTER.search(part) and not re.fullmatch("[0-9a-f]+", part) for part in parts)
    if is_disguised and has_capital and len(value) >= 8 and len(parts) <= 3:
        return ValueKind.DISGUISED
    if len(value) < 8 or re.fullmatch(r"(?![A-Z][a-z]+-[A-Z])\D+\d|[A-Z]+-\d+.*|(?:.*_)?[A-Z]{2,}_.*", value):
        return ValueKind.NAME
    if has_capital or (is_disguised and len(parts) <= 2):
        return ValueKind.NUMBERED
    return (
        ValueKind.SUFFIXED
        if len(parts) == 1 or re.search(r"(?:^[a-z]{6,}.|\d)\d\d(?<!20\d\d)$", value)
        else ValueKind.NAME
    )


def _is_noise(value: str) -> bool:
    """Return whether a value is letters and digits that mostly make no words."""
    if re.fullmatch(r"(?=.*\d\D+\d)[A-Z2-7]{16,}", value):  # base32
        return True
    pieces = _PIECE.findall(value)
    if len(value) < 8 or len(pieces) < 5:
        return False
    kinds = sum(bool(re.search(kind, value)) for kind in ("[a-z]", "[A-Z]", r"\d"))
    separators = len(re.findall(r"[_./:=,-]", value))
    in_words = sum(map(len, _WORD.findall(value))) / len(value)
    if separators * 3 >= len(pieces) or len(_WORD_IN_PATH.findall(value)) > 1:
        return False
    numbers = len(re.findall(r"\d+", value))
    if (numbers <= 2 and len(_CAMEL_WORD.findall(value)) > 1 and _TERM.search(value)) or _SNAKE_CASE.fullmatch(value):
        return False
    if kinds == 3:
        return in_words < 0.5 or numbers >= 4
    return kinds == 2 and len(value) >= 12 and (numbers >= 3 or len(pieces) * 2.6 > len(value) > 15)


def passes_luhn(value: str) -> bool:
    """Return whether the last digit is the check digit of a payment card's number."""
    digits = [int(digit) for digit in reversed(re.findall(r"\d", value))]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


# The tests that a rule can name with `check`
CHECKS: dict[str, Callable[[str], bool]] = {
    "random": lambda value: kind_of(value) is ValueKind.RANDOM,
    "key": lambda value: kind_of(value) in (ValueKind.RANDOM, ValueKind.HEX, ValueKind.DIGEST),
    "password": lambda value: kind_of(value) not in (None, ValueKind.NAME),
    "luhn": passes_luhn,
}

"""Tests of a found value that a regular expression cannot make. A rule names one with `check`."""

import re
from collections.abc import Callable

_WORD = re.compile(r"[A-Z]?(?=[a-z]{0,3}[aeiouy])[a-z]{3,}|(?<![A-Za-z])[A-Z]{3,}(?![a-z])")
_WORD_IN_PATH = re.compile(r"(?<![A-Za-z\d+])[a-z]{3,}(?![A-Za-z\d+])")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_HEX = re.compile(r"(?i)(?:0x)?[0-9a-f]{20,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SYNTAX = re.compile(
    r"""(?x) .*(?:://|::|->|[(\[{<>\\]|\.\.|\#L\d).* | [~.]?/[\w.@-]+/[\w./@-]*\.\w+
    | [^@]+@[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}
    | [\w./-]+\.[a-z]{1,5}(?::\d+)*+
    | \W{0,2}v?\d[\d.,:/_TZ+-]*(?:[a-zA-Z]{1,5}\d?)?
    | [\w@/.-]+[@=]=?[\^~]?v?\d+\.\d.*"""
)
_CHOSEN = re.compile(
    r"""(?x) (?=.*[A-Za-z]{2}) (?: (?=.*\d)(?=.*[!@#$%^&*?+~]).* | .*[A-Za-z][!@#$%^&][A-Za-z].*
    | (?:[A-Z]?[a-z]{3,}+[_.-]?)++\d{2,}
    | [A-Za-z][a-z]{3,}\d | [A-Za-z]{5,}+! | (?=.*[a-z]{2}).*[A-Za-z][013457][a-z]+[013457].* )"""
)
_TECHNICAL = re.compile(
    r"(?i).*(?:(?<![a-z])|(?-i:(?=[A-Z])))(?:sha|aes|rsa|base|utf|int|float|char|hs|rs|es|rfc|iso|pkcs|cve|ed|x)[_-]?\d+(?:_\w+)?"
    r"|test_.*"
    r"|(?:argon|bcrypt|oauth|pbkdf|python|user|test|pass(?:word)?|secret|token|key|value|field|arg|param|step)\d"
)
# Gr4niteOwl, Tundra-Fox-903, tea4two2go; but not a name in snake_case or CAPITALS, nor one with a technical term
_WORDS_AND_DIGITS = re.compile(r"(?=.*\d)(?=.*[a-z]{2})(?:(?=.*[A-Z])[\w.-]{8,}|(?=.*[g-z])[a-z\d]{8,})")
_TERM = re.compile(
    r"(?i)sha-?\d|md5|base\d\d|utf-?\d|oauth|auth0|pbkdf|argon2|x509|pkcs|aes\d|rsa\d|2fa|ec2|ipv\d|int\d|i18n|k8s|log4j"
    r"|(?-i:[a-z_.-]V\d|[_.-]v\d|S3|(?:Error|Exception|Test|Field|Input|Form|Provider|Encoder|Hasher|Service)\d?$)"
)
# Brackets usually mean code, but not among this much noise.
_EVERY_KIND = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=.*[!@#%&~])(?!.*(?:[a-z]{4}|\\|\(\?|\[.-.|\$\{))\w\S{9,40}")
_LONGEST_CHOSEN = 64


def is_random(value: str) -> bool:
    """Return whether a value reads as generated: letters and digits, mostly not in words. Hex does not count.

    >>> [is_random(value) for value in ("Xk4mP9qLw2Zt", "OAuth2PasswordBearer", "utf8mb4", "4f2a9c1e")]
    [True, False, False, False]
    """
    pieces = _PIECE.findall(value)
    if len(value) < 8 or len(pieces) < 5 or _SYNTAX.fullmatch(value) or re.fullmatch(r"(?i)(?:0x)?[0-9a-f:-]+", value):
        return False
    kinds = sum(bool(re.search(kind, value)) for kind in ("[a-z]", "[A-Z]", r"\d"))
    separators = len(re.findall(r"[_./:=,-]", value))
    in_words = sum(map(len, _WORD.findall(value))) / len(value)
    if separators * 3 >= len(pieces) or len(_WORD_IN_PATH.findall(value)) > 1:
        return False
    if kinds == 3:
        return in_words < 0.5 or len(re.findall(r"\d+", value)) >= 4
    return (
        kinds == 2 and len(value) >= 12 and (len(re.findall(r"\d+", value)) >= 3 or len(pieces) * 2.6 > len(value) > 15)
    )


def is_key(value: str) -> bool:
    """Return whether a value reads as generated, or is long hex or a UUID."""
    return bool(_HEX.fullmatch(value)) or is_random(value)


def is_password(value: str) -> bool:
    """Return whether a value reads as a key, or as a password that someone chose.

    >>> [is_password(value) for value in ("Summer2024!", "tr0ub4dor", "incorrect", "sha256", "user.password")]
    [True, True, False, False, False]
    """
    if is_key(value) or _EVERY_KIND.fullmatch(value):
        return True
    is_code = _SYNTAX.fullmatch(value) or _TECHNICAL.fullmatch(value)
    if is_code or not 6 <= len(value) <= _LONGEST_CHOSEN:
        return False
    return bool(_CHOSEN.fullmatch(value) or (_WORDS_AND_DIGITS.fullmatch(value) and not _TERM.search(value)))


def passes_luhn(value: str) -> bool:
    """Return whether the last digit is the check digit of a payment card's number."""
    digits = [int(digit) for digit in reversed(re.findall(r"\d", value))]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


CHECKS: dict[str, Callable[[str], bool]] = {
    "random": is_random,
    "key": is_key,
    "password": is_password,
    "luhn": passes_luhn,
}

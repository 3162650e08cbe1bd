"""Tools that work on records: which things a call names, which it changed, and what it showed of them."""

import json
import re
from collections.abc import Iterator
from typing import Any

from graphmem.effects.output import Output
from graphmem.effects.rules import Records, Verb, matches_whole
from graphmem.effects.words import LONGEST_LINE, shorten
from graphmem.model.effect import Fields, Operation, Run

_WORD = re.compile(r"#?\w[\w-]{2,80}")
_ONE_WORD = re.compile(r"\S{2,80}")
_PAIR = re.compile(r"(\w+) ?[=:] ?([^\s,;]+)")
_MOST_RECORDS = 100
_MOST_NAMED = 10  # ids in a result that count as used by the call
_SEARCHED = 20_000  # characters of a text in which ids are looked for
_LONGEST_NAME = 80
_LONGEST_SENTENCE = 200
_LONGEST_VALUE = 300
_DEEPEST_FIELD = 3


def verb_of(tool: str, rules: Records) -> Verb:
    """What the tool does, by its pack entry or the first verb in its name. Any other verb changes something."""
    if tool in rules.tools:
        return rules.tools[tool].does
    return next((verb for part in _parts(tool) for verb, known in rules.verbs.items() if part in known), "update")


def ids_in(value: Any, rules: Records, field: str = "") -> list[str]:
    """The ids in arguments or a result, in order of appearance."""
    if value == "":
        return []
    if isinstance(value, dict):
        found = [id for name, inner in value.items() for id in ids_in(inner, rules, str(name))]
    elif isinstance(value, list):
        found = [id for inner in value[:_MOST_RECORDS] for id in ids_in(inner, rules, field)]
    elif _is_id(field, value, rules):
        found = [str(value)]
    else:
        words = dict.fromkeys(_WORD.findall(value[:_SEARCHED]) if isinstance(value, str) else ())
        ids = {word for pattern in rules.id_values for word in filter(pattern.fullmatch, words)}
        found = [word for word in words if word in ids] if ids else []
    return list(dict.fromkeys(found))[:_MOST_RECORDS]


def record_operations(tool: str, args: dict[str, Any], output: Output, failed: bool, rules: Records) -> list[Operation]:
    verb, subject = verb_of(tool, rules), _subject(tool, args, rules)
    result = output.json if output.json is not None else output.text
    shown = list(_records_in(result, subject, rules))
    named = dict.fromkeys(
        [*([subject] if subject else []), *named_by(args, rules), *ids_in(result, rules)[:_MOST_NAMED]]
    )
    run = Run([" ".join([tool, *named])], language="record")
    if failed:
        return [run]
    if verb in ("read", "probe"):
        return [*(Fields("record", name, fields, "seen") for name, fields in shown), run]
    given = {name: value for name, value in _flat(args) if value != subject}
    first, first_fields = shown[0] if shown else (None, {})
    if first and first not in map(str, args.values()):  # the result is a new thing, whatever the verb
        return [Fields("record", first, dict(_flat(args)) | first_fields, "created"), run]
    after = first_fields if first == subject else {}
    others = [Fields("record", name, fields, "seen") for name, fields in shown if name != subject]
    return [Fields("record", subject or tool, _changed(tool, verb, given, rules), after=after), *others, run]


def _changed(tool: str, verb: Verb, given: dict[str, str], rules: Records) -> dict[str, str]:
    """The fields that a call sets, named so that a later call overwrites them exactly when it takes this one back."""
    parts = _parts(tool)
    first, *rest = given.items() or [("", "")]
    qualified = _is_id(*first, rules)  # as in set_flag(service, name, value), or add_member(team, user)
    for undone, undoing in rules.opposites:
        if undone in parts or undoing in parts:
            switch = " ".join(undoing if part == undone else part for part in parts)
            return {f"{switch} {first[1] if qualified else ''}".strip(): " ".join([tool, *given.values()])}
    if verb != "update" or not given:
        return {" ".join([tool, *given.values()]): ""}
    if cumulative := {f"{name} {value}": "" for name, value in given.items() if _is_cumulative(name, rules)}:
        return cumulative
    return {f"{first[1]}.{name}": value for name, value in rest} if qualified and rest else given


def _is_cumulative(argument: str, rules: Records) -> bool:
    return next(iter(_parts(argument)), "") in rules.cumulative


def named_by(args: dict[str, Any], rules: Records) -> list[str]:
    """The ids in a call's arguments, and its one-word arguments, any of which may be a record's name."""
    single = [value for value in args.values() if isinstance(value, str) and _ONE_WORD.fullmatch(value)]
    return list(dict.fromkeys([*single, *ids_in(args, rules)]))


def _parts(tool: str) -> list[str]:
    return [part.lower() for part in re.findall(r"[A-Z]?[a-z]+", tool.rpartition("__")[2])]


def _subject(tool: str, args: dict[str, Any], rules: Records) -> str | None:
    """The record that a call is about: the pack's choice, else its first argument if that is one word."""
    if tool in rules.tools and (name := rules.tools[tool].id):
        return str(args[name]) if name in args else None
    first = next(iter(args.values()), None)
    if isinstance(first, str) and _ONE_WORD.fullmatch(first):
        return first
    return next(iter(ids_in(args, rules)), None)


def _records_in(result: Any, subject: str | None, rules: Records) -> Iterator[tuple[str, dict[str, str]]]:
    """Each object with an id, outermost first. Plain text is taken to describe the first id on each line."""
    if isinstance(result, str):
        for line in result.split("\n")[:_MOST_RECORDS]:
            if owner := next(iter(ids_in(line, rules)), subject):
                pairs = _PAIR.findall(line[:LONGEST_LINE])
                yield owner, dict(pairs) | {shorten(line, _LONGEST_SENTENCE): ""}
    elif isinstance(result, list):
        for item in result[:_MOST_RECORDS]:
            yield from _records_in(item if isinstance(item, dict) else None, None, rules)
    elif isinstance(result, dict):
        own = [str(value) for name, value in result.items() if _is_id(name, value, rules)]
        if owner := str(result.get("id") or "") or next(iter(own), subject):
            yield owner, {name: value for name, value in _flat(result) if value != owner}
        for inner in result.values():
            yield from _records_in(inner if isinstance(inner, dict | list) else None, None, rules)


def _is_id(field: str, value: Any, rules: Records) -> bool:
    if isinstance(value, bool) or not isinstance(value, str | int) or not _ONE_WORD.fullmatch(str(value)):
        return False
    return matches_whole(rules.id_fields, field[:_LONGEST_NAME]) or matches_whole(rules.id_values, str(value))


def _flat(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in list(fields.items())[:_MOST_RECORDS]:
        if isinstance(value, dict) and value and prefix.count(".") < _DEEPEST_FIELD:
            yield from _flat(value, f"{prefix}{name}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield prefix + name, shorten(text, _LONGEST_VALUE)

"""Decides which of a user's calls are changes to something shared, and strips those to the change alone."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

from graphmem import packs
from graphmem.effects.calls import call_of
from graphmem.effects.extract import effects_of
from graphmem.effects.observed import is_observed
from graphmem.effects.outcome import outcome_of
from graphmem.effects.rules import load_rules
from graphmem.effects.tools.fields import ONE_WORD, words_in
from graphmem.effects.tools.records import ids_in
from graphmem.model.effect import Fields
from graphmem.record import OTHER_USERS, Record

HIDDEN = "(private)"
_KEPT_FIELDS = ("id", "time", "recorded", "tool", "access", "project", "cwd", "root", "repo", "folder_id", "history_id")
_SERIAL = re.compile(r"\d{1,3}")  # such an id may count each user's own records
_OPTION = re.compile(r"[\w.-]{0,40}")  # what a setting's value looks like, unlike an address or a sentence
_MOST_NAMES = 100  # in one call
_SEARCHED = 2000  # characters of an error


class SharedChange(NamedTuple):
    """A call that others may see."""

    record: str | None  # whoever has named this record may see it; None for everyone in the project
    args: dict[str, Any]


def key_of(step: Record, record: str | None) -> str:
    """Return the key of a record, or of the whole project, in the place where a step worked."""
    return json.dumps([step.get("project"), step.get("root") or step.get("cwd"), record])


class SharingRules:
    """Applies `extractors/users.toml`."""

    def __init__(self, user_packs: Path | None) -> None:
        self._rules, self._words = load_rules(user_packs), packs.section("users", user_packs)
        self._denial = re.compile("|".join(rf"\b{re.escape(text)}" for text in self._words["denials"]), re.IGNORECASE)

    def change_in(self, step: Record) -> SharedChange | None:
        """Return what other users may see of a user's step, if anything."""
        if "tool" not in step:
            return None
        tool, args = step["tool"], step.get("args", {})
        is_listed = False if tool in self._words["private_tools"] else tool in self._words["shared_tools"] or None
        if (is_shared := step.get("shared", is_listed)) is not None:
            return SharedChange(None, args) if is_shared else None
        verb = next(iter(words_in(tool)), "")
        if self._has("personal_nouns", tool) or verb in self._words["using_verbs"]:
            return None
        args = self._stripped(args)
        is_about_its_user = any(value == step.get("user") for _, value in _leaves(args))
        if is_about_its_user or not (record := self._changed_record(step)):
            return None
        is_setting = self._has("setting_verbs", tool)
        if is_setting and self._has("service_nouns", tool):
            return SharedChange(None, self._service_setting(tool, args))
        if record.lower() in self._words["relative_ids"]:
            return None
        # In `set_value(key="diet")` the name is a field's, which each user may have one of.
        fields = set(self._rules.records.field_arguments) - {"name"}
        naming = {name: value for name, value in args.items() if str(value) == record and name not in fields}
        if verb in self._rules.records.verbs["create"]:  # `create_quote(sku)` leaves the product as it was
            own = {*words_in(tool), *self._words["naming_arguments"]}
            naming = {name: value for name, value in naming.items() if own.intersection(words_in(name)[:1])}
        if not naming:
            return None
        if not is_setting:
            return SharedChange(record, naming)
        is_certain = not _SERIAL.fullmatch(record) and any(self._sets_fields_of(name, tool, args) for name in naming)
        return SharedChange(record, args if is_certain else self._impersonal(args) | naming)

    def _sets_fields_of(self, id_argument: str, tool: str, args: dict[str, Any]) -> bool:
        """Return whether a tool's name shows that it sets the fields of the record which an argument names.

        `update_shop(shop_id)` does. `update_review(shop_id)` may change the caller's own data about that shop.
        """
        nouns = self._nouns_in(tool)
        if id_argument == "id":
            return True
        named = {*words_in(id_argument), *self._words["id_nouns"].get(id_argument, ())} - {"id", "name"}
        places = [place for place, noun in enumerate(nouns) if {noun, noun.removesuffix("s")} & named]
        # The nouns after the record's must be fields, as in `set_shop_currency(shop_id, currency)`.
        fields = {word for name in args for word in words_in(name) if words_in(name)[-1] != "id"}
        return bool(places) and fields.issuperset(nouns[places[-1] + 1 :])

    def _service_setting(self, tool: str, args: dict[str, Any]) -> dict[str, Any]:
        """Return what all may see of a setting. Unlike `set_flag`, `update_config` may hold the caller's own data."""
        general = {*self._words["service_nouns"], *self._rules.records.settings}
        if not all({noun, noun.removesuffix("s")} & general for noun in self._nouns_in(tool)):
            return {name: value for name, value in self._impersonal(args).items() if value != HIDDEN}
        if not self._has("flag_nouns", tool):
            naming = [name for name in self._rules.records.field_arguments if isinstance(args.get(name), str)]
            args = self._impersonal(args) | {name: args[name] for name in naming[:1]}
        return {name: _options_only(value) for name, value in args.items()}

    def _nouns_in(self, tool: str) -> list[str]:
        skipped = {*self._words["setting_verbs"], *self._rules.records.filler_words, "value"}
        return [word for word in words_in(tool) if word not in skipped]

    def _impersonal(self, args: dict[str, Any]) -> dict[str, Any]:
        """Return arguments with every value hidden, except switches and fields that describe things."""
        records = self._rules.records
        selectors = [name for name in records.field_arguments if isinstance(args.get(name), str)]
        selector = selectors[0] if selectors and not args.keys().isdisjoint(records.value_arguments) else None

        def shown(name: str, value: Any) -> Any:
            if isinstance(value, dict):
                return self._impersonal(value)
            if isinstance(value, list):
                return [shown(name, item) for item in value]
            field = args[selector] if selector and name in records.value_arguments else name
            is_known = not set(words_in(field)[-1:]).isdisjoint(self._words["impersonal_words"])
            is_brief = isinstance(value, int | float) or (isinstance(value, str) and len(value.split()) <= 1)
            return value if name == selector or isinstance(value, bool) or (is_known and is_brief) else HIDDEN

        return {name: shown(name, value) for name, value in args.items()}

    def change_alone(self, step: Record, with_values: bool) -> Record:
        """Return a step as others see it: with no user, session, result, thought or cause.

        Without its values, the change says only which tool was called on which record.
        """
        kept = cast(Record, {name: value for name, value in step.items() if name in _KEPT_FIELDS})
        change = self.change_in(step)  # None if it was shared while it ran, and then failed
        if not change:
            return kept | {"session": OTHER_USERS, "args": {}, "error": True}
        args = {name: value for name, value in change.args.items() if with_values or str(value) == change.record}
        return kept | {"session": OTHER_USERS, "args": args, "observation": ""}

    def records_reached_by(self, step: Record) -> dict[str, bool]:
        """Return the records that a step shows its user to work with, each with whether it does so directly.

        Those in its arguments or its error are direct. Those that the record which it returned refers to are not,
        nor are any in a step of nobody's: that the operator may open a record does not show that every user may.
        """
        if "tool" not in step or not step.keys() & {"observation", "error", "exit_code"}:
            return {}
        if "user" not in step and (is_observed(step) or self._rules.tool_kind(step["tool"])):
            return {}  # the operator's commits, commands and edits may be very many, and are slow to parse
        call = call_of(step, self._rules)
        outcome = outcome_of(call)
        error = call.output.text[:_SEARCHED] if outcome == "failed" else ""
        if outcome == "refused" or self._denial.search(error):
            return {}
        given = _leaves(call.args if call.kind == "record" else {})
        named = [value for name, value in given if ONE_WORD.fullmatch(value) and not self._has("search_words", name)]
        typed = json.dumps(call.args, ensure_ascii=False)
        direct = [*named, *(id for id in ids_in(error, self._rules.records) if id not in typed)][:_MOST_NAMES]
        is_one_record = (
            named and not error and isinstance(call.output.json, dict) and ids_in(call.args, self._rules.records)
        )
        referred_to = ids_in(call.output.json, self._rules.records) if is_one_record else []
        return dict.fromkeys(referred_to, False) | dict.fromkeys(direct, "user" in step)

    def _changed_record(self, step: Record) -> str | None:
        if self._rules.tool_kind(step["tool"]):
            return None
        operations = effects_of(step | {"thought": ""}, self._rules).operations  # sentences would load spaCy
        changes = (found for found in operations if isinstance(found, Fields) and found.how != "seen")
        first = next(changes, None)
        return first.name if first and first.kind == "record" else None

    def _stripped(self, value: Any) -> Any:
        """Return arguments without those that explain, and with sensitive values hidden."""
        if isinstance(value, list):
            return list(map(self._stripped, value))
        if not isinstance(value, dict):
            return value
        records = self._rules.records
        field = next((value[name] for name in records.field_arguments if isinstance(value.get(name), str)), "")
        is_private = self._has("sensitive_words", field) or self._has("explaining_words", field)
        values = (*records.value_arguments, *records.old_values) if is_private else ()
        return {
            name: HIDDEN if name in values or self._has("sensitive_words", name) else self._stripped(item)
            for name, item in value.items()
            if not self._has("explaining_words", name)
        }

    def _has(self, kind: str, name: str) -> bool:
        return not {*words_in(name), *name.lower().split("_")}.isdisjoint(self._words[kind])


def _options_only(value: Any) -> Any:
    """Return arguments with their free text hidden."""
    if isinstance(value, dict):
        return {name: _options_only(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_options_only, value))
    return HIDDEN if isinstance(value, str) and not _OPTION.fullmatch(value) else value


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each text and whole number in a call's arguments, with the name that it stands under."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif isinstance(value, str | int) and not isinstance(value, bool):
        yield name, str(value)

"""The packs' schema. Loading checks every key and compiles every pattern, so a mistake shows at once."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from graphmem import packs
from graphmem.effects.paths import basename
from graphmem.errors import BadInput


def _compiled(source: object, flags: int) -> re.Pattern[str]:
    if not isinstance(source, str):
        raise ValueError(f"{source!r} is not a regular expression: write it in quotes")
    try:
        return re.compile(source, flags)
    except re.error as error:
        raise ValueError(f"{source!r} is not a regular expression: {error}") from None


# For one line or name. Without MULTILINE, a pattern that starts with ^ is tried at one place and not at every one.
Pattern = Annotated[re.Pattern[str], BeforeValidator(lambda source: _compiled(source, re.NOFLAG))]
Patterns = tuple[Pattern, ...]
TextPatterns = tuple[Annotated[re.Pattern[str], BeforeValidator(lambda source: _compiled(source, re.MULTILINE))], ...]
Words = tuple[str, ...]
ToolKind = Literal["shell", "read", "search", "delete", "python", "batch", "poll", "delegate", "bookkeeping"]
Argument = Literal[
    "command", "path", "content", "old", "new", "every", "edits", "after_line", "part", "patch", "sql", "folder"
]
Verb = Literal["read", "probe", "create", "update", "delete"]
Meaning = Literal[
    "append", "reverse", "extended", "quiet", "marking",
    "all", "staged", "worktree", "source", "new_branch", "untracked", "hard", "abort", "list", "delete", "rename",
    "conflict_side", "message", "target", "names_only", "include", "exclude", "placeholder",
]  # fmt: skip
Does = Literal[
    "run", "wrap", "show", "search", "list", "look", "print", "nothing", "source", "cd", "export", "unset", "assign",
    "copy", "move", "delete", "tee", "alter", "format", "patch", "install", "uninstall", "git", "sql", "tool",
]  # fmt: skip
_INHERITED_BY_GRAMMARS = ("wrappers", "attributes", "transparent", "definitions", "imports", "references", "changes")


class _PackTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class ToolRules(_PackTable):
    names: dict[ToolKind, Words]
    arguments: dict[Argument, Words]
    sql: TextPatterns
    requirements: Patterns


class RecordTool(_PackTable):
    does: Verb = "update"
    id: str | None = None  # the argument that names the record


class Records(_PackTable):
    id_values: Patterns
    id_fields: Patterns
    opposites: tuple[tuple[str, str], ...]
    participles: dict[str, str]
    status_fields: Words
    cumulative: Words
    field_arguments: Words
    value_arguments: Words
    old_values: Words
    envelopes: Words
    filler_words: Words
    acknowledgements: Patterns
    looking_actions: Words
    no_effect: Patterns
    verbs: dict[Verb, Words]
    tools: dict[str, RecordTool] = {}


class Outcomes(_PackTable):
    trials: Patterns
    wrappers: TextPatterns
    truncated: Patterns
    refused: TextPatterns
    running: TextPatterns
    tool_failed: TextPatterns
    error_fields: Words
    failing_values: dict[str, list[Any]]
    shell_failed: Patterns
    failed: Patterns
    passed: Patterns
    partly_passed: Patterns
    problems: Patterns
    summaries: Patterns
    locations: Patterns
    warnings: Patterns
    deepest_last: Patterns
    callers: Patterns
    gutters: Patterns
    missing: Patterns
    environment: Patterns
    missing_path: TextPatterns
    permissions: TextPatterns
    syntax: TextPatterns
    libraries: Patterns
    comparisons: TextPatterns


class Projects(_PackTable):
    worktrees: Patterns
    containers: Patterns
    common_names: Words
    common_files: Patterns
    uses: Patterns
    sandboxes: Words


class Builds(_PackTable):
    wrote: Patterns
    destinations: Patterns
    folders: Words
    databases: Words


class English(_PackTable):
    cause_follows: Words
    cause_precedes: Words
    doubts: Words
    denials: Words
    reports: TextPatterns
    question_words: frozenset[str]
    failure_words: frozenset[str]
    trouble_words: frozenset[str]
    error_words: frozenset[str]
    labels: Patterns
    switched_off: TextPatterns


class CommandRule(_PackTable):
    does: Does = "run"
    valued: Words = ()  # flags that take a value
    flags: dict[Meaning, Words] = {}  # those that its parser, or the code for what it does, asks about
    skip: int = 0  # leading operands that are not files, such as chmod's mode
    script: Words = ()  # flags whose value is a program in `language`
    module: str | None = None  # the flag whose value is a module to run
    language: str | None = None
    reads: Words = ()  # files that it reads without being told to
    finds: Words = ()  # files that it works on when it is given none
    writes: Words = ()  # files that it changes without being told to
    output: Words = ()  # flags whose value is a file that it writes
    in_place: Words = ()  # flags with which it rewrites the files that it is given
    harmless_with: Words = ()  # flags with which it changes nothing
    runs_with: Words = ()  # flags with which a command that only looks runs a program
    links_with: Words = ()  # flags with which `copy` makes a symbolic link
    leading: Words = ()  # flags that come, with a value, before the subcommand
    chdir: str | None = None  # the one of those whose value is the folder to work in
    executes: str | None = None  # the flag that is followed by a command to run on each file found
    adds_operands: bool = False  # `wrap` hands its command more words, from standard input
    answers_no: bool = False  # exit code 1 is an answer, not a failure
    silent: bool = False  # it prints nothing when it passes, and always something when it fails
    reports: Pattern | None = None  # finds, in an installer's output, the packages that it installed
    unchanged: Patterns = ()  # a line of output which says that it changed nothing, or not the package in group 1
    prints: Literal["folder", "temporary", "operands"] | None = None  # the path or paths that `$(…)` gets from it
    note: str = ""  # what `alter` did, in words
    parser: Literal["head", "tail", "sed", "perl", "printf", "chmod", "diff", "find"] | None = (
        None  # the Python function that understands its arguments
    )


class Language(_PackTable):
    files: Words = ()
    shebangs: Words = ()
    like: str | None = None  # another language, whose rules fill in those left out here
    comment: Patterns = ()
    remarks: Patterns = ()
    logs: Patterns = ()
    branches: Patterns = ()
    drops: Patterns = ()
    ordered: Patterns = ()
    defines: Patterns = ()  # opens a block, named by group 1, which runs on while lines are indented further
    sections: Patterns = ()  # the same, for a block that runs to the next section
    tests: Patterns = ()  # the same, for a block that is titled in words and always runs
    entries: Patterns = ()  # names of blocks that run without being named
    entry_after: Patterns = ()  # a line that makes the next block run without being named
    default: Pattern | None = None  # the first block that matches runs, when no other that matches is named
    tags: Patterns = ()  # in a template, the parts that are not just text
    inert: Patterns = ()  # lines that list names without using them
    imports: Patterns = ()  # with groups `module`, `names` (inside it) or `folder`
    separator: str = "/"  # between the parts of a module's name
    import_root: Pattern | None = None  # the start of an imported name that stands for the project, and is no folder
    index: Words = ()  # names of files that stand for their folder
    siblings: bool = False  # files in one folder see each other without imports
    headers: Words = ()  # endings of files that are found along a search path, and so by name alone
    provides: Literal["table"] | None = None  # the kind of resource that `defines` makes
    uses: Patterns = ()  # group 1 names such a resource
    embedded: Patterns = ()  # a line in any other language to which `uses` applies
    writes: Patterns = ()  # code that writes a file or database
    runs_commands: bool = False
    data: bool = False
    excludes: bool = False
    opaque: bool = False  # it refers to nothing, whatever it seems to name
    prose: bool = False


class Grammar(_PackTable):
    """A tree-sitter grammar, and the queries that read its trees."""

    module: Annotated[str, Field(pattern=r"^tree_sitter_\w+$")]  # a pack is data, and may import nothing else
    function: Annotated[str, Field(pattern=r"^language\w*$")] = "language"
    files: Words = ()
    like: str | None = None  # an earlier grammar, whose queries and node types this one adds to
    wrappers: Words = ()  # types of node that hold a definition with its decorators or modifiers
    attributes: Words = ()  # types of node that stand before a definition and belong to it
    transparent: Words = ()  # types of node whose presence does not change what the code means
    definitions: str = ""
    imports: str = ""
    references: str = ""
    changes: str = ""


class Rules(_PackTable):
    """All that the packs say about effects."""

    tools: ToolRules
    records: Records
    outcomes: Outcomes
    projects: Projects
    builds: Builds
    english: English
    commands: dict[str, CommandRule]
    languages: dict[str, Language]
    grammars: dict[str, Grammar]
    replay: dict[str, Patterns]

    def __hash__(self) -> int:
        return id(self)

    def tool_kind(self, tool: str) -> ToolKind | None:
        name = tool.lower().rpartition("__")[2]
        return next((kind for kind, names in self.tools.names.items() if name in names), None)

    def argument(self, args: dict[str, Any], meaning: Argument) -> Any:
        """Return a tool's argument by what it means, whichever name this tool has for it."""
        for name in self.tools.arguments[meaning]:
            if (value := args.get(name)) is not None:
                return value
        return None

    def language_of(self, path: str, first_line: str = "") -> str:
        """Return a file's language, by the most specific pattern that matches, or else by its first line's
        interpreter."""
        for piece, pattern, name in self._file_patterns:
            if piece in path and (
                fnmatchcase("/" + path, f"*/{pattern}") if "/" in pattern else fnmatchcase(basename(path), pattern)
            ):
                return name
        words = re.findall(r"[a-z]+", first_line) if first_line.startswith("#!") else []
        return next(filter(None, map(self._language_run_by, reversed(words))), "any")

    def grammar_of(self, path: str, first_line: str = "") -> Grammar | None:
        """Return the grammar for a file's name, or else for the interpreter that its first line names."""
        name = basename(path)
        for grammar in reversed(self.grammars.values()):
            if any(fnmatchcase(name, pattern) for pattern in grammar.files):
                return grammar
        return self.grammars.get(self.language_of("", first_line.removeprefix("\ufeff"))) if "." not in name else None

    def _language_run_by(self, interpreter: str) -> str | None:
        for name, language in self.languages.items():
            if interpreter in language.shebangs:
                return name
        return self.commands[interpreter].language if interpreter in self.commands else None

    @cached_property
    def headers(self) -> Words:
        return tuple(ending for language in self.languages.values() for ending in language.headers)

    @cached_property
    def programs(self) -> frozenset[str]:
        """The first word of each command."""
        return frozenset(name.partition(" ")[0] for name in self.commands)

    @cached_property
    def providers(self) -> list[Language]:
        return [language for language in self.languages.values() if language.provides]

    @cached_property
    def _file_patterns(self) -> list[tuple[str, str, str]]:
        """(A piece that every matching path has, the pattern, its language), most specific first."""
        patterns = [(pattern, name) for name, language in self.languages.items() for pattern in language.files]
        patterns.reverse()  # a later pack outranks an earlier one
        patterns.sort(key=lambda pair: _vagueness(pair[0]))
        return [(max(re.split(r"[*?]|\[.*\]", pattern), key=len), pattern, name) for pattern, name in patterns]


def _vagueness(pattern: str) -> tuple[bool, int]:
    """Return a sort key in which an ending outranks a beginning (README.py is Python), then a long pattern a short
    one."""
    return pattern.endswith("*") and "/" not in pattern, -len(pattern)


def first_match(patterns: Iterable[re.Pattern[str]], text: str) -> re.Match[str] | None:
    for pattern in patterns:
        if match := pattern.search(text):
            return match
    return None


def found_in(patterns: Iterable[re.Pattern[str]], lines: Collection[str]) -> set[str]:
    """Return the lines that any pattern is found in. Several times quicker than `first_match` on each."""
    return {line for pattern in patterns for line in filter(pattern.search, lines)}


def matches_whole(patterns: Patterns, text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in patterns)


def load_rules(user_folder: Path | None = None) -> Rules:
    """Return the shipped packs, merged with those in the user's folder."""
    files = packs.stamped(user_folder)
    return _load(user_folder if files else None, files)


@lru_cache(maxsize=8)
def _load(user_folder: Path | None, files: tuple[tuple[Path, int], ...]) -> Rules:
    for file, _ in files:
        if unknown := packs.read(file).keys() - packs.sections():
            known = ", ".join(sorted(packs.sections()))
            raise BadInput(f"{file}: no table is named {min(unknown)}; there are: {known}")
        for name in sorted(packs.read(file).keys() - Rules.model_fields.keys()):
            packs.section(name, user_folder)  # so that a mistake does not wait for the feature that uses the table
    tables = {name: packs.section(name, user_folder) for name in Rules.model_fields}
    try:
        return _with_inheritance(Rules.model_validate(tables))
    except ValidationError as invalid:
        error = invalid.errors()[0]
        raise packs.invalid(user_folder, error["loc"], error["msg"]) from None


def _with_inheritance(rules: Rules) -> Rules:
    """Return the rules with each language, command and grammar filled in from the one that it is like."""
    languages, commands = dict(rules.languages), dict(rules.commands)
    for name, language in rules.languages.items():
        if like := rules.languages.get(language.like or ""):
            languages[name] = like.model_copy(update={key: getattr(language, key) for key in language.model_fields_set})
    for name, command in rules.commands.items():
        usual = rules.commands.get(command.parser or ("cat" if command.does == "show" else command.does))
        if usual and usual.flags:
            commands[name] = command.model_copy(update={"flags": usual.flags | command.flags})
    grammars = dict(rules.grammars)
    for name, grammar in rules.grammars.items():
        if base := grammars.get(grammar.like or ""):
            added = {key: getattr(base, key) + getattr(grammar, key) for key in _INHERITED_BY_GRAMMARS}
            grammars[name] = grammar.model_copy(update=added)
    return rules.model_copy(update={"languages": languages, "commands": commands, "grammars": grammars})

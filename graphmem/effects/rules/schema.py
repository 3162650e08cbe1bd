"""The tables of the packs that say what steps do."""

import re
from functools import partial
from typing import Annotated, Any, Literal

from graphmem.packs.tables import Checked, PackTable, Parsed, compiled

# For one line or name. Without MULTILINE, a pattern that starts with ^ is tried at one place and not at every one.
Pattern = Annotated[re.Pattern[str], Parsed(compiled)]
Patterns = tuple[Pattern, ...]
TextPatterns = tuple[Annotated[re.Pattern[str], Parsed(partial(compiled, flags=re.MULTILINE))], ...]
Words = tuple[str, ...]
ToolKind = Literal["shell", "read", "search", "delete", "python", "batch", "poll", "delegate", "bookkeeping"]
Argument = Literal[
    "command", "path", "content", "old", "new", "every", "edits", "after_line", "part", "patch", "sql", "folder"
]
Verb = Literal["read", "probe", "create", "update", "delete"]
# What a flag does: `append` (tee), `reverse` (patch), `extended` and `quiet` (sed), `marking` (cat draws tabs),
# `target` (cp -t), `placeholder` (xargs -I), `names_only`, `include` and `exclude` (grep). The rest are git's.
Meaning = Literal[
    "append", "reverse", "extended", "quiet", "marking",
    "all", "staged", "worktree", "source", "new_branch", "untracked", "hard", "abort", "list", "delete", "rename",
    "conflict_side", "message", "target", "names_only", "include", "exclude", "placeholder",
]  # fmt: skip
Does = Literal[
    "run", "wrap", "show", "search", "list", "look", "print", "nothing", "source", "cd", "export", "unset", "assign",
    "copy", "move", "delete", "tee", "alter", "format", "patch", "install", "uninstall", "git", "sql", "tool",
]  # fmt: skip


class ToolRules(PackTable):
    names: dict[ToolKind, Words]
    arguments: dict[Argument, Words]
    sql: TextPatterns
    requirements: Patterns


class RecordTool(PackTable):
    does: Verb = "update"
    id: str | None = None  # the argument that names the record


class Records(PackTable):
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
    settings: Words
    actions: Words
    verbs: dict[Verb, Words]
    tools: dict[str, RecordTool] = {}  # noqa: RUF012


class InformationRules(PackTable):
    months: Words
    numbers: dict[str, int]
    units: dict[str, int]
    hours: dict[str, Annotated[str, Checked(pattern=r"^\d\d:\d\d$")]]
    alternatives: tuple[Words, ...]
    function_words: Words
    rules: Patterns
    conditions: Patterns
    bans: Patterns
    choices: Patterns
    appearance: Words
    notes: Words
    outdated: Patterns
    versions: Patterns
    documents: Words
    sources: Words


class Outcomes(PackTable):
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


class Projects(PackTable):
    worktrees: Patterns
    containers: Patterns
    common_names: Words
    common_files: Patterns
    uses: Patterns
    sandboxes: Words


class Builds(PackTable):
    wrote: Patterns
    destinations: Patterns
    folders: Words
    databases: Words


class English(PackTable):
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


class CommandRule(PackTable):
    does: Does = "run"
    valued: Words = ()  # flags that take a value
    flags: dict[Meaning, Words] = {}  # noqa: RUF012  # those that its parser, or the code for what it does, asks about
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


class Language(PackTable):
    files: Words = ()  # globs
    shebangs: Words = ()  # its interpreters
    like: str | None = None  # another language, whose rules fill in those left out here
    comment: Patterns = ()  # a whole line
    # These five are set under `any`, for all languages.
    remarks: Patterns = ()  # a comment after code
    logs: Patterns = ()  # a line that only prints
    branches: Patterns = ()  # an arm of a switch
    drops: Patterns = ()  # a statement that takes a name away
    ordered: Patterns = ()  # a list whose order matters
    defines: Patterns = ()  # opens a block, named by group 1, which runs on while lines are indented further
    sections: Patterns = ()  # the same, for a block that runs to the next section
    tests: Patterns = ()  # the same, for a block that is titled in words and always runs
    entries: Patterns = ()  # names of blocks that run without being named
    entry_after: Patterns = ()  # a line that makes the next block run without being named
    default: Pattern | None = None  # the first block that matches runs, when no other that matches is named
    tags: Patterns = ()  # in a template, the parts that are not just text
    inert: Patterns = ()  # lines that list names without using them
    imports: Patterns = ()  # with groups `module`, `names` (inside it) or `folder`
    # Where an import begins that `imports` may miss. If this is given, the grammar reads only those for its imports.
    import_openers: Patterns | None = None
    separator: str = "/"  # between the parts of a module's name
    import_root: Pattern | None = None  # the start of an imported name that stands for the project, and is no folder
    index: Words = ()  # names of files that stand for their folder
    siblings: bool = False  # files in one folder see each other without imports
    headers: Words = ()  # endings of files that are found along a search path, and so by name alone
    provides: Literal["table"] | None = None  # the kind of resource that `defines` makes
    uses: Patterns = ()  # group 1 names such a resource
    embedded: Patterns = ()  # a line in any other language to which `uses` applies
    writes: Patterns = ()  # code that writes a file or database
    runs_commands: bool = False  # its lines may be shell commands
    data: bool = False  # a program may read every key without naming it
    excludes: bool = False  # it lists files to leave out
    opaque: bool = False  # it refers to nothing, whatever it seems to name
    prose: bool = False  # it is written for people


class Grammar(PackTable):
    """A tree-sitter grammar, and the queries that read its trees."""

    module: Annotated[str, Checked(pattern=r"^tree_sitter_\w+$")]  # a pack is data, and may import nothing else
    function: Annotated[str, Checked(pattern=r"^language\w*$")] = "language"
    files: Words = ()
    like: str | None = None  # an earlier grammar, whose queries and node types this one adds to
    wrappers: Words = ()  # types of node that hold a definition with its decorators or modifiers
    attributes: Words = ()  # types of node that stand before a definition and belong to it
    transparent: Words = ()  # types of node whose presence does not change what the code means
    definitions: str = ""
    imports: str = ""
    references: str = ""
    changes: str = ""

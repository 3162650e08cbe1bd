"""What one shell command changes, with a function for each thing that a rule may say it `does`."""

from collections.abc import Iterator
from typing import Literal

from graphmem.effects import patches
from graphmem.effects.code.scripts import script_edits
from graphmem.effects.output import Output
from graphmem.effects.paths import basename, resolve
from graphmem.effects.rules import Rules
from graphmem.effects.shell.simple_command import UNKNOWN, Command
from graphmem.effects.shell.streams import fed, inline_script, printed
from graphmem.effects.tools import sql
from graphmem.effects.words import plain, shorten
from graphmem.model.effect import Alter, Copy, Delete, Fields, Git, Operation, PatchFrom, Sed, Write

_QUOTED = 80  # characters of a command in a note
_GIT_SAID = 300  # characters, enough to name a new commit
_LONGEST_REQUIREMENT = 200
_MOST_EDITING = 100_000  # a program's characters times its files, since it is carried out on each


def changes(command: Command, output: Output, rules: Rules) -> Iterator[Operation]:
    if command.output:
        yield _redirected(command, command.output)
    if command.values(*command.rule.harmless_with):
        return
    for path in command.values(*command.rule.output):
        yield Alter(command.path(path), f"written by {command.name}", how="generated" if command.runs else "edited")
    yield from _rewritten(command, rules)
    match command.rule.does:
        case "copy" | "move":
            yield from _copied(command)
        case "delete":
            files = (file for file in command.files() if basename(file) != UNKNOWN)
            yield from (
                Alter(file, "may have been deleted") if command.may_spare_files else Delete(file) for file in files
            )
        case "tee":
            files = (file for file in command.files() if not file.startswith("/dev/"))
            yield from (_written(command, file, fed(command), command.says("append")) for file in files)
        case "alter":
            yield from _altered(command)
        case "patch":
            yield from _patched(command)
        case "install" | "uninstall":
            yield from _packages(command, output, rules)
        case "export" | "unset":
            yield from _variables(command)
        case "git":
            action = command.name.split()[-1]
            yield Git(action, command.operands, command.files(), dict(command.flags), output.text[:_GIT_SAID])


def stream_edits(command: Command) -> list[Operation]:
    operands = [word for word in command.operands if word]  # macOS wants an empty word after -i
    programs = [value for _, value in command.flags if value and value != ".bak"]
    if not programs:
        programs, operands = operands[:1], operands[1:]
    operands = list(dict.fromkeys(operands))
    program = (";" if command.rule.parser == "perl" else "\n").join(programs)
    if len(operands) > 1 and len(program) * len(operands) > _MOST_EDITING:
        return [Alter(command.path(file), "rewritten by a script") for file in operands]
    return [Sed(command.path(file), program, _dialect(command)) for file in operands]


def _dialect(command: Command) -> Literal["basic", "extended", "perl", "perl-slurp"]:
    if command.rule.parser == "perl":
        return "perl-slurp" if any(flag.startswith("-0") for flag, _ in command.flags) else "perl"
    return "extended" if command.says("extended") else "basic"


def _redirected(command: Command, path: str) -> Operation:
    shows_one_file = command.rule.does == "show" and not command.rule.parser and len(command.files()) == 1
    if shows_one_file and len(command.operands) == 1 and not command.appends:
        return Copy(command.files()[0], path)
    return _written(command, path, printed(command), command.appends)


def _written(command: Command, path: str, text: str | None, appends: bool) -> Operation:
    if text is not None:
        return Write(path, text, -1 if appends else None)
    pipeline = [" ".join(part.words) for part in (command.piped_from, command) if part]
    note = f"written by `{shorten(' | '.join(pipeline), _QUOTED)}`"
    return Alter(path, note, pipeline, "generated" if command.runs and not appends else "edited")


def _rewritten(command: Command, rules: Rules) -> Iterator[Operation]:
    """By a stream editor, an inline script or a formatter."""
    rule, script = command.rule, inline_script(command)
    in_place = command.values(*rule.in_place)
    if command.edits_in_place:
        yield from stream_edits(command)
    elif in_place and rule.language:  # as in `ruby -i -pe`
        yield from (Alter(path, "rewritten by a script", [script or ""]) for path in command.files())
    elif script and rule.does == "sql":
        yield from sql.table_changes(script, rule.language)
    elif script and rule.language and rule.language in rules.languages:
        yield from script_edits(script, rule.language, command.folder, rules)
    elif in_place or rule.does == "format":
        yield from _formatted(command)


def _formatted(command: Command) -> Iterator[Alter]:
    """An expression before the files, as in `yq -i`, changes more than their layout."""
    expression = command.operands[: command.rule.skip]
    named = [file for file in command.files() if "." in basename(file)]
    for path in named or map(command.path, command.rule.finds):
        yield Alter(path, f"rewritten by {command.name}", expression, "edited" if command.rule.skip else "formatted")


def _copied(command: Command) -> Iterator[Copy]:
    if len(command.files()) < 2 or UNKNOWN in command.operands:
        return
    *sources, target = command.files()
    into_folder = len(sources) > 1 or command.operands[-1].endswith(("/", "."))
    if command.has(*command.rule.links_with):  # what a link points at is read from the link's folder
        sources = [resolve(target, f"../{word}") for word in command.operands[: len(sources)]]
    for source in dict.fromkeys(sources):
        yield Copy(source, resolve(target, basename(source)) if into_folder else target, command.rule.does == "move")


def _altered(command: Command) -> list[Alter]:
    rule = command.rule
    note = f"{rule.note}: {shorten(' '.join(command.words), _QUOTED)}"
    if rule.writes:
        return [Alter(command.path(name), note, command.operands, "edited") for name in rule.writes]
    files = command.files()
    if rule.parser == "chmod" and command.flags and not files:  # `chmod -x a` has a mode like a flag
        files = [command.path(word) for word in command.operands]
    return [Alter(file, note, command.operands, "attributes") for file in files]


def _patched(command: Command) -> list[Operation]:
    reverse = command.says("reverse")
    if text := next(filter(patches.is_patch, [fed(command), *command.operands]), None):
        return patches.applied(text, command.folder, reverse)
    files = [command.input] if command.input else command.files()[-1:]
    return [PatchFrom(file, reverse) for file in files]


def _packages(command: Command, output: Output, rules: Rules) -> Iterator[Fields]:
    wanted = [word for word in command.operands if not word.startswith((".", "/"))]
    if reports := command.rule.reports:
        for report in filter(None, map(reports.search, output.lines)):
            wanted += report[1].split()
    versions = dict(filter(None, (_requirement(word, rules) for word in wanted)))
    removes = command.rule.does == "uninstall"
    for name, version in (versions or {"dependencies": shorten(" ".join(command.words))}).items():
        yield Fields("package", f"package:{plain(name)}", {name: version}, "deleted" if removes else "set")


def _requirement(word: str, rules: Rules) -> tuple[str, str] | None:
    """A package's name and version."""
    for pattern in rules.tools.requirements:
        if match := pattern.fullmatch(word[:_LONGEST_REQUIREMENT]):
            return match[1], next(filter(None, match.groups()[1:]), "installed")
    return None


def _variables(command: Command) -> Iterator[Fields]:
    for operand in command.operands:
        name, _, value = operand.partition("=")
        yield Fields("variable", f"${name}", {name: value}, "deleted" if command.rule.does == "unset" else "set")

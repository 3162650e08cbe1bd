"""What each shell command does, by the rule that the packs have for it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from graphmem.effects import patches, reads, sql
from graphmem.effects.output import Output
from graphmem.effects.paths import basename, resolve
from graphmem.effects.rules import Rules
from graphmem.effects.scripts import script_edits
from graphmem.effects.shell import UNKNOWN, UNNAMED, Command, unescape
from graphmem.effects.words import plain, shorten, split_lines
from graphmem.model.effect import Alter, Copy, Delete, Fields, Git, Operation, PatchFrom, Run, Sed, Write

_PRINTS = ("run", "show", "search", "list", "look", "print", "sql", "install", "git")
_REQUIREMENT = re.compile(r"(@?[\w./-]+?)(?:\[.*\])?(?:(?:@|==?|(?=[<>~!]))(.*)|-(\d[\w.+]*))?")


def runs(command: Command) -> bool:
    """Whether it runs a program whose success says something about the project."""
    if _edits_in_place(command):
        return False
    return command.rule.does in ("run", "sql") or bool(command.values(*command.rule.runs_with))


@dataclass
class Shell:
    """One step's commands, with what they printed between them."""

    commands: list[Command]
    output: Output
    failed: bool
    rules: Rules

    def operations(self) -> list[Operation]:
        culprit = self._culprit()
        operations: list[Operation] = []
        for index, command in enumerate(self.commands):
            if culprit is not None and index > culprit and command.guarded:
                break
            changes = [] if index == culprit else [*self._changes(command), *self._reads(command)]
            only_edits = changes and command.rule.language and not command.output
            is_hooked = command.rule.reads and self.output.text.count("\n") > 8  # a commit that ran checks
            operations += changes
            may_have_failed = index == culprit or (
                culprit is not None and command.rule.does == "git" and not any(map(runs, self.commands))
            )
            if may_have_failed or (runs(command) and not only_edits) or is_hooked:
                operations.append(self._run(command))
        return operations

    def _culprit(self) -> int | None:
        """The command that failed: the one that the output names, else the last that ran something."""
        if not self.failed or not self.commands:
            return None
        indexed = list(enumerate(self.commands))
        named = [index for index, command in indexed if self.output.text.startswith(f"{command.name}: ")]
        running = [index for index, command in indexed if runs(command)]
        active = [index for index, command in indexed if not command.piped_from]
        return (named[:1] or running or active or [0])[-1]

    def _run(self, command: Command) -> Run:
        script = self._script(command)
        words = [word for word in command.words if word != script]
        line = " ".join([*command.variables, *words, *(["<", basename(command.input)] if command.input else [])])
        if command.piped_from and not runs(command.piped_from):  # as in `cat query.sql | psql`
            line = f"{shorten(' '.join(command.piped_from.words), 200)} | {line}"
        language = "sql" if command.rule.does == "sql" else command.rule.language if script else None
        interpreted = [
            file
            for file in command.files()[:1]
            if command.rule.language and not script and self.rules.language_of(file) == command.rule.language
        ]
        given = (
            command.path(command.words[0])
            if "/" in command.words[0] and command.rule is UNNAMED
            else next(iter(interpreted), None)
        )
        return Run([shorten(line, 400), *split_lines(script or "")[:300]], command.folder, language or "shell", given)

    def _script(self, command: Command) -> str | None:
        """The program that an interpreter was given inline."""
        if not command.rule.language:
            return None
        letters = {flag[-1] for flag in command.rule.script}
        inline = [
            value for flag, value in command.flags if value and (flag in command.rule.script or flag[-1] in letters)
        ]
        if command.rule.does == "sql":
            inline += command.operands[command.rule.skip :]
        elif not inline and command.operands[:1] not in ([], ["-"]):
            return None
        return "\n".join(inline) or _fed(command)

    def _reads(self, command: Command) -> list[Operation]:
        looks = command.rule.does in ("show", "search", "list") or command.rule.parser == "diff"
        if not looks or command.piped_from or command.output or _edits_in_place(command):
            return []
        pipeline = [command]
        for other in self.commands:
            if other.piped_from is pipeline[-1]:
                pipeline.append(other)
        if pipeline[-1].output or any(map(runs, pipeline)):
            return []
        printing = [other for other in self.commands if _prints(other)]
        return reads.shell_reads(pipeline, self.output, alone=printing == pipeline[-1:])

    def _changes(self, command: Command) -> Iterator[Operation]:
        rule, files = command.rule, command.files()
        if command.values(*rule.harmless_with):
            return
        if edited := self._edited_through_a_copy(command):
            yield from (
                _stream_edits(command)
                if rule.parser == "sed"
                else [Alter(edited, "replaced, moved from a copy", how="attributes")]
            )
            return
        if command.output:
            yield self._redirection(command, command.output)
        for path in command.values(*rule.output):
            yield Alter(
                command.path(path), f"written by {command.name}", how="generated" if runs(command) else "edited"
            )
        if rule.parser in ("sed", "perl") and _edits_in_place(command):
            yield from _stream_edits(command)
        elif command.values(*rule.in_place) and rule.language:  # as in `ruby -i -pe`
            yield from (Alter(path, "rewritten by a script", [self._script(command) or ""]) for path in files)
        elif script := self._script(command):
            language = rule.language or "any"
            if rule.does == "sql":
                yield from sql.table_changes(script, language)
            elif language in self.rules.languages:
                yield from script_edits(script, language, command.folder, self.rules)
        elif rule.does == "format" or command.values(*rule.in_place):
            named = [file for file in files if "." in basename(file)]
            for path in named or [command.path(pattern) for pattern in rule.finds]:
                yield Alter(
                    path,
                    f"rewritten by {command.name}",
                    command.operands[: rule.skip],
                    "edited" if rule.skip else "formatted",
                )
        match rule.does:
            case "copy" | "move" if len(files) > 1 and UNKNOWN not in command.operands:
                into_folder = len(files) > 2 or command.operands[-1].endswith(("/", "."))
                for source, word in zip(files[:-1], command.operands, strict=False):
                    if command.name == "ln" and command.has("-s"):  # a link's target is read from the link's folder
                        source = resolve(files[-1], f"../{word}")
                    yield Copy(
                        source, resolve(files[-1], basename(source)) if into_folder else files[-1], rule.does == "move"
                    )
            case "delete":
                yield from (Delete(file) for file in files if basename(file) != UNKNOWN)
            case "tee":
                for file in files:
                    yield _written(file, _fed(command), command.has("-a"), command)
            case "alter":
                note = f"{rule.note}: {shorten(' '.join(command.words), 80)}"
                targets = [command.path(name) for name in rule.writes] or files
                if rule.parser == "chmod" and command.flags and not targets:  # `chmod -x a` has a mode like a flag
                    targets = [command.path(word) for word in command.operands]
                for path in targets:
                    yield Alter(path, note, command.operands, "edited" if rule.writes else "attributes")
            case "patch":
                yield from _patch(command)
            case "install" | "uninstall":
                yield from self._packages(command)
            case "export" if all(other.rule.does in ("export", "cd", "nothing", "print") for other in self.commands):
                for name, _, value in (operand.partition("=") for operand in command.operands):
                    yield Fields(
                        "variable", f"${name}", {name: value}, "set" if command.name == "export" else "deleted"
                    )
            case "git":
                action = command.name.split()[1]
                yield Git(action, command.operands, files, dict(command.flags), self.output.text[:300])

    def _edited_through_a_copy(self, command: Command) -> str | None:
        """For either half of `sed … a > b && mv b a`, which is an edit in place: the file."""
        for first, second in pairwise(self.commands):
            is_filter = first.rule.parser == "sed" and not first.has("-n") and second.rule.does == "move"
            if (
                is_filter
                and (command is first or command is second)
                and second.files() == [first.output, *first.files()[-1:]]
            ):
                return second.files()[1]
        return None

    def _redirection(self, command: Command, path: str) -> Operation:
        copies = command.rule.does == "show" and not command.rule.parser and len(command.operands) == 1
        if copies and not command.appends:
            return Copy(command.files()[0], path)
        return _written(path, _printed(command), command.appends, command)

    def _packages(self, command: Command) -> Iterator[Fields]:
        wanted = [word for word in command.operands if not word.startswith((".", "/"))]
        if pattern := command.rule.reports:
            wanted += [
                word for line in self.output.lines if (match := pattern.search(line)) for word in match[1].split()
            ]
        versions = {match[1]: match[2] or match[3] for word in wanted if (match := _REQUIREMENT.fullmatch(word[:200]))}
        for name, version in (versions or {"dependencies": shorten(" ".join(command.words))}).items():
            how = "set" if command.rule.does == "install" else "deleted"
            yield Fields("package", f"package:{plain(name)}", {name: version or "installed"}, how)  # type: ignore[arg-type]


def _prints(command: Command) -> bool:
    return command.rule.does in _PRINTS and not (command.piped or command.output or _edits_in_place(command))


def _edits_in_place(command: Command) -> bool:
    if command.rule.parser in ("sed", "perl"):
        return any(re.fullmatch(r"-[0-9a-hj-zE]*i.*|--in-place", flag) for flag, _ in command.flags)
    return False


def _stream_edits(command: Command) -> Iterator[Sed]:
    operands = [word for word in command.operands if word]  # macOS wants an empty word after -i
    programs = [value for _, value in command.flags if value and value != ".bak"] or [
        operands.pop(0) if operands else ""
    ]
    if command.rule.parser == "perl":
        slurps = any(flag.startswith("-0") for flag, _ in command.flags)
        yield from (
            Sed(command.path(file), ";".join(programs), "perl-slurp" if slurps else "perl") for file in operands
        )
    else:
        extended = command.has("-E", "-r", "--regexp-extended")
        yield from (
            Sed(command.path(file), "\n".join(programs), "extended" if extended else "basic") for file in operands
        )


def _patch(command: Command) -> list[Operation]:
    reverse = command.has("-R", "--reverse")
    if command.values("--check", "--dry-run"):
        return []
    if text := next(filter(patches.is_patch, [_fed(command), *command.operands]), None):
        return patches.applied(text, command.folder, reverse)
    return [PatchFrom(path, reverse) for path in ([command.input] if command.input else command.files()[-1:])]


def _written(path: str, text: str | None, appends: bool, command: Command) -> Operation:
    if text is not None:
        return Write(path, text, -1 if appends else None)
    pipeline = [" ".join(part.words) for part in (command.piped_from, command) if part]
    note = f"written by `{shorten(' | '.join(pipeline), 80)}`"
    return Alter(path, note, pipeline, "generated" if runs(command) and not appends else "edited")


def _fed(command: Command) -> str | None:
    """What a command reads from standard input, if the command line spells it out."""
    return command.stdin if command.stdin is not None else _printed(command.piped_from) if command.piped_from else None


def _printed(command: Command) -> str | None:
    """What a command prints, if the command line spells it out."""
    words = command.operands
    if command.rule.does == "show" and not words and not command.rule.parser:
        return _fed(command)
    if command.rule.does != "print":
        return None
    if command.rule.parser != "printf":
        option = words[0] if words and re.fullmatch("-[neE]+", words[0]) else ""
        text = " ".join(words[bool(option) :]) + "\n"
        return unescape(text) if "e" in option else text
    template, *values = [word for word in words if word != "--"] or [""]
    pieces = re.split(r"%[sdb]", unescape(template).replace("%%", "%"))
    if len(pieces) == 1:
        return pieces[0]
    rounds = (values[start : start + len(pieces) - 1] for start in range(0, len(values), len(pieces) - 1))
    return "".join(a + b for filling in rounds for a, b in zip(pieces, [*filling, *[""] * len(pieces)], strict=False))

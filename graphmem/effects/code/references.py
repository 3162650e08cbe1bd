"""What a line of text refers to: files, modules, folders, tables, packages and records."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from graphmem.effects.cache import cached_by_line
from graphmem.effects.code.symbols import parse_source
from graphmem.effects.paths import basename, is_glob
from graphmem.effects.rules import Language, Rules, first_match, found_in
from graphmem.effects.shell.simple_command import unversioned
from graphmem.effects.words import LONGEST_LINE, plain

# path: a file, by its last parts. module: the same, without the ending. word: a settings file's or template's stem.
# folder and glob: many files. exact: any other resource, by its whole name.
Form = Literal["path", "module", "word", "folder", "glob", "exact"]

_HOLE = re.compile(r"[$#]?\{[^{}\s]*\}|\$\([\w…]+\)|\$[\w*@<]\w*|%[sd]\b|%(?=\.)")
_TOKEN = re.compile(r"[\w./*@~+-]+")
_TOKEN_IN_CODE = re.compile(r"(?<![\w./*@~+-])[\w./*@~+-]++(?!(?<!/)\()")  # `cart.total(` is a call
_QUOTED = re.compile(r"""["'`]([\w/-]{2,})["'`]""")
_ENDING = re.compile(r"(?:\w|\*)\.[A-Za-z]\w{0,11}$|^\.\w+$|(?:^|/)[A-Z][a-z]+file$")
_LETTER = re.compile(r"[A-Za-z]")
_IN_A_FOLDER = re.compile(r"\w/")
_STARS = re.compile(r"\*+(?:/\*+)+|\*\*+")
_COMMENT = re.compile(r"#|//")
_LONGEST_IMPORT = 1000  # lines
_LEADING = re.compile(r"^(?:[.~*]*/)+")


class Mention(NamedTuple):
    form: Form
    target: str

    def __str__(self) -> str:
        return f"{self.form} {self.target}"


@cached_by_line
def mentions(line: str, language_name: str, rules: Rules) -> tuple[Mention, ...]:
    """Return everything that a line may refer to. Most of it will match no known resource.

    >>> from graphmem.effects.rules import load_rules
    >>> [str(mention) for mention in mentions('open(f"conf/{env}.ini")', "python", load_rules())]
    ['glob conf/*.ini']
    """
    line = line[:LONGEST_LINE]
    if language_name == "record":
        return tuple(Mention("exact", word) for word in dict.fromkeys(re.findall(r"#?\w[\w@/:.-]*\w|\w[\w-]+", line)))
    language = rules.languages.get(language_name, rules.languages["any"])
    if language.opaque or language.excludes or first_match(language.comment + language.inert, line):
        return ()
    found = [*_imports(line, language), *_paths(line, language)]
    if language.runs_commands:
        found += _read_by_commands(line, rules)
    found += _provided_elsewhere(line, language, rules)
    return tuple(mention for mention in dict.fromkeys(found) if mention.target)


def import_statements(lines: Sequence[str], language: Language) -> dict[int, str]:
    """Return the lines of the imports that need a parser, by index. Each import runs on until its brackets close.

    >>> from graphmem.effects.rules import load_rules
    >>> list(import_statements(["x = 1", "from shop import (", "  fees)", "y = 2"], load_rules().languages["python"]))
    [1, 2]
    """
    if language.import_openers is None:
        return dict(enumerate(lines)) if language.imports else {}
    openings, found = found_in(language.import_openers, lines), dict[int, str]()
    for start in [index for index, line in enumerate(lines) if line in openings] if openings else ():
        depth, opener = 0, first_match(language.import_openers, lines[start])
        for index in range(start, min(start + _LONGEST_IMPORT, len(lines))):
            if index in found:
                break
            column = opener.start() if opener and index == start else 0
            found[index] = line = lines[index][column : column + LONGEST_LINE].strip()
            code = _COMMENT.split(line, maxsplit=1)[0]
            depth += code.count("(") + code.count("{") - code.count(")") - code.count("}")
            if depth <= 0 and not line.endswith("\\"):
                break
    return {0: lines[0]} | found if found and lines[0].startswith("#!") else found  # which may name the grammar


def imports_by_line(
    path: str, statements: dict[int, str], language: Language, rules: Rules
) -> dict[int, list[Mention]]:
    """Return what each line of some `import_statements` imports, from their syntax tree.

    This adds to `mentions`, which sees one line and so misses an import that is wrapped over several.

    >>> from graphmem.effects.rules import load_rules
    >>> rules, statements = load_rules(), {4: "from shop import (", 5: "fees)"}
    >>> str(imports_by_line("a.py", statements, rules.languages["python"], rules)[5][2])
    'module shop/fees'
    """
    indexes = list(statements)
    source = parse_source(path, "\n".join(statements.values()), rules) if statements else None
    found: dict[int, list[Mention]] = {}
    for imported in source.imports if source else ():
        if imported.is_folder and language.separator not in imported.module:
            continue  # a package of the standard library
        names = [imported.name] if imported.name.isidentifier() and language.separator != "/" else []
        module = language.import_root.sub("", imported.module) if language.import_root else imported.module
        module = module or ("" if names else imported.module)
        index = indexes[min(imported.line, len(indexes)) - 1]
        found.setdefault(index, []).extend(_imported(module, names, imported.is_folder, language))
    return found


def provided(line: str, language: Language) -> str | None:
    """Return the resource that a line defines, such as a view."""
    match = language.provides and first_match(language.defines, line[:LONGEST_LINE])
    return f"{language.provides}:{match[1].lower()}" if match else None


def _provided_elsewhere(line: str, language: Language, rules: Rules) -> Iterator[Mention]:
    """Yield the resources that another language defines and this line uses, such as the tables in a query."""
    for provider in rules.providers:
        if language.provides == provider.provides or first_match(provider.embedded, line):
            for pattern in provider.uses:
                for match in pattern.finditer(line):
                    yield Mention("exact", f"{provider.provides}:{match[1].lower()}")


def _imports(line: str, language: Language) -> Iterator[Mention]:
    for match in [match for pattern in language.imports if pattern.search(line) for match in pattern.finditer(line)]:
        parts = match.groupdict(default="")
        names = [name.split()[0] for name in parts.get("names", "").split(",") if name.strip()]  # without `as other`
        yield from _imported(parts.get("module") or parts.get("folder", ""), names, "folder" in parts, language)


def _imported(written: str, names: list[str], is_folder: bool, language: Language) -> Iterator[Mention]:
    """Yield what an import may refer to. Each of the names may be a module inside the one that is written."""
    module = _trimmed(_HOLE.sub("*", written).replace(language.separator, "/"))
    if is_folder:
        yield Mention("glob", f"{basename(module)}/*")
    elif is_glob(module):
        yield Mention("glob", f"{module.rstrip('*')}*")
    else:
        inner = (f"{module}/{name.replace(language.separator, '/')}".lstrip("/") for name in names)
        for name in filter(None, [module, *inner]):
            yield Mention("module", name)
            yield Mention("exact", f"package:{plain(name if name[0] == '@' else name.partition('/')[0])}")


def _paths(line: str, language: Language) -> Iterator[Mention]:
    filled = _HOLE.sub("*", line) if "{" in line or "$" in line or "%" in line else line
    bare_words = language.runs_commands or language.data
    for token in (_TOKEN if bare_words else _TOKEN_IN_CODE).findall(filled):
        if not bare_words and token.isidentifier() and not token.endswith("file"):
            continue  # most of any program
        path = _trimmed(token.removeprefix("@"))
        if token.startswith("-") or not _LETTER.search(path):
            continue
        if is_glob(path):
            if "/" in path or _names_a_file(path):
                yield Mention("glob", path)
        elif _names_a_file(path):
            yield Mention("path", path)
            if language.runs_commands and "/" not in path:  # python -m app.cli, java app.Main
                yield Mention("module", path.replace(".", "/"))
        elif "/" in token:
            yield from (Mention("path", path), Mention("folder", path), Mention("word", path))
        elif bare_words and len(path) > 1:
            yield from (Mention("word", path), Mention("folder", path))
    for word in _QUOTED.findall(filled):
        yield from (Mention("word", word.strip("/")), Mention("folder", word.strip("/")))


def _read_by_commands(line: str, rules: Rules) -> Iterator[Mention]:
    """Yield the files that a command reads or finds for itself, such as make's Makefile."""
    words = [word.strip("@\"'();`,") for word in line.split()]
    for index, word in enumerate(words):
        if (program := unversioned(basename(word))) not in rules.programs:
            continue
        following = words[index + 1 :]
        if rule := rules.commands.get(" ".join([program, *following[:1]])) or rules.commands.get(program):
            given_files = any(_names_a_file(word.partition("::")[0]) or _IN_A_FOLDER.search(word) for word in following)
            for pattern in rule.reads + (() if given_files else rule.finds):
                yield Mention("glob" if is_glob(pattern) else "path", pattern)
            if rule.language in rules.languages and following:
                yield Mention("module", _trimmed(following[-1]))


def _names_a_file(path: str) -> bool:
    return ("." in path or path.endswith("file")) and bool(_ENDING.search(path))


def _trimmed(path: str) -> str:
    """Return a path without a leading `./`, `../`, `~/` or `$ROOT/`."""
    if "/" in path or "*" in path:
        path = _LEADING.sub("", _STARS.sub("*", path.replace("/...", "/")))
    return path.rstrip("/.")

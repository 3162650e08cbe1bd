"""Matches what texts mention with the resources that are known, whichever of the two is seen first.

It errs towards too many edges. A walk keeps those that the text at the time of the symptom bears out.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from typing import NamedTuple, cast

from graphmem.effects import paths
from graphmem.effects.cache import cached_by_line
from graphmem.effects.code.references import Form, Mention, import_statements, imports_by_line, mentions, provided
from graphmem.effects.rules import Language, Rules
from graphmem.effects.words import plain
from graphmem.model.effect import ResourceKind
from graphmem.world.file_text import FileText
from graphmem.world.namesake_files import MANY, folder_of, nearest_files, reach_of
from graphmem.world.state import Resource
from graphmem.world.storage import Storage

MEMBER = "member"  # from a set of files to each of them
COPY_OF = "copy of"  # from a file to the one that it was copied from, where its text is not known
REFERRED_BY = "referred to by"  # from a record to one that names it: a rule may be attached from either side


class Lookup(NamedTuple):
    """A mention, by the kind of resource that makes it. It is matched once, however many resources make it."""

    by: str
    mention: Mention

    def __str__(self) -> str:
        return f"{self.by} {self.mention}"


@cached_by_line
def _parsed(lookup: str) -> Lookup:
    by, form, target = lookup.split(" ", 2)
    return Lookup(by, Mention(cast(Form, form), target))


class Dependencies:
    def __init__(self, store: Storage, rules: Rules, resource: Callable[[str, ResourceKind], Resource]) -> None:
        self._store, self._world, self._rules, self._resource = store, store.world, rules, resource
        self._depend = store.depend

    def add_text(self, resource: Resource, file_text: FileText, before: FileText) -> None:
        """Follow the references in a resource's text, apart from those in the lines that were known before."""
        texts, known = file_text.texts(), set(before.texts())
        new_lines = [line for line in texts if line not in known]
        language = language_for(resource.name, resource.kind, resource.language, texts, self._rules)
        found = [implied(resource.name, language, self._rules)]
        for line in new_lines:
            found += mentions(line, language_of_line(line, resource.kind, language, texts), self._rules)
            if language in self._rules.languages and (name := provided(line, self._rules.languages[language])):
                self._index(resource, [name])
        if resource.kind == "file" and file_text.whole and language in self._rules.languages:
            # Lines that were seen while the file was not whole have not been parsed.
            found += self._parsed_imports(resource, texts, known if before.whole else set(), language)
        for mention in filter(None, dict.fromkeys(found)):
            self._look_up(resource, Lookup(resource.kind, mention))

    def add_resource(self, resource: Resource) -> None:
        """Link a new resource to the earlier references that it fits."""
        if resource.kind == "file":
            *folders, name = resource.name.split("/")
            self._index(resource, {"*", _ending(name), plain(paths.stem(name)), *map(plain, folders)})
        elif resource.kind not in ("files", "command"):
            self._index(resource, [resource.name])

    def edge(self, source: Resource, target: Resource, via: str) -> None:
        self._depend(source.key, target.key, via)

    def _parsed_imports(self, file: Resource, texts: list[str], parsed: set[str], language: str) -> list[Mention]:
        """Return what the lines that were not `parsed` before import. Most edits have no such line."""
        rules = self._rules
        statements = import_statements(texts, rules.languages[language])
        if not (new := {index for index in statements if texts[index] not in parsed}):
            return []
        by_line = imports_by_line(file.name, statements, rules.languages[language], rules)
        return [mention for index, imported in by_line.items() if index in new for mention in imported]

    def _look_up(self, source: Resource, lookup: Lookup) -> None:
        world, name, word = self._world, str(lookup), _word(lookup.mention)
        if not world.referrers.add(name, source.key):
            return
        if world.lookups_by_word.add(word, name):
            for candidate in world.resources_by_word[word]:
                if target := self._match(lookup, world.resources[candidate]):
                    world.matches.add(name, target.name)
        fitting = world.matches[name]
        if len(fitting) > MANY and lookup.mention.form != "exact":
            folder, newest = folder_of(source.name, source.kind), partial(self._store.newest_files, most=MANY)
            fitting = nearest_files(folder, lookup.mention.target, fitting, newest)
        for match in fitting:
            self._link(source.key, lookup, world.resources[match])

    def _index(self, resource: Resource, words: Iterable[str]) -> None:
        for word in sorted(words):
            if self._world.resources_by_word.add(word, resource.name):
                for lookup in self._world.lookups_by_word[word]:
                    self._link_if_it_fits(_parsed(lookup), resource)

    def _link_if_it_fits(self, lookup: Lookup, candidate: Resource) -> None:
        world, name = self._world, str(lookup)
        if not (target := self._match(lookup, candidate)) or not world.matches.add(name, target.name):
            return
        sources, is_spelt_out = world.referrers[name], target.name == lookup.mention.target
        if target.kind == "file" and not is_spelt_out and (prefix := reach_of(target.name, world.matches[name])):
            sources = sorted(self._store.resources_under(prefix).intersection(sources))
        for source in sources:
            self._link(source, lookup, target)

    def _match(self, lookup: Lookup, candidate: Resource) -> Resource | None:
        """Return what a lookup leads to if a resource fits it: that resource, or the set of files that it joins."""
        if not self._fits(lookup, candidate):
            return None
        form, wanted = lookup.mention
        if form not in ("glob", "folder"):
            return candidate
        files = self._resource(f"{wanted}/" if form == "folder" else wanted, "files")
        self.edge(files, candidate, MEMBER)
        return files

    def _link(self, source: int, lookup: Lookup, target: Resource) -> None:
        if source != target.key:
            self._depend(source, target.key, str(lookup.mention))
            if lookup.by == target.kind == "record":
                self._depend(target.key, source, REFERRED_BY)

    def _fits(self, lookup: Lookup, target: Resource) -> bool:
        form, wanted = lookup.mention
        if form == "exact" or target.kind != "file":
            return form == "exact" and (target.name == wanted or ":" in wanted)
        language = self._rules.languages[target.language]
        if form == "glob":
            return paths.ends_with(target.name, wanted)
        if form == "folder":
            return f"/{wanted}/" in f"/{target.name}"
        if form == "path":
            return paths.ends_with(target.name, wanted) or paths.ends_with(wanted, target.name)
        if language.prose or (form == "word" and not language.data and lookup.by != "command"):
            return False
        return self._is_module(target.name, language, wanted)

    def _is_module(self, path: str, language: Language, module: str) -> bool:
        spellings = [_bare(path)]
        if paths.stem(path) in language.index:
            folder = paths.parent(path)
            spellings += [_bare(folder), _bare(paths.parent(folder))]
        endings = [_bare(module)]
        # A scoped package's folder has only the last part of its name, and a header may be in any folder.
        if module.startswith("@") or module.endswith(self._rules.headers):
            endings.append(paths.basename(endings[0]))
        return any(
            paths.ends_with(spelt, ending) or ("/" in spelt and paths.ends_with(ending, spelt))
            for spelt, ending in product(spellings, endings)
        )


def language_for(name: str, kind: str, language: str, texts: list[str], rules: Rules) -> str:
    """Return a resource's language. A file whose name does not show it may do so on its first line."""
    return rules.language_of(name, texts[0]) if kind == "file" and language == "any" and texts else language


def language_of_line(line: str, kind: str, language: str, texts: list[str]) -> str:
    """Return a line's language. A command's first line is shell, whatever the script that follows it."""
    return "shell" if kind == "command" and language != "record" and line == texts[0] else language


def implied(name: str, language: str, rules: Rules) -> Mention | None:
    """Return a glob of the files that a file can use without importing them, as in a Go package."""
    if language in rules.languages and rules.languages[language].siblings:
        return Mention("glob", paths.resolve(paths.parent(name), "*." + name.rpartition(".")[2]).lstrip("/"))
    return None


def _word(mention: Mention) -> str:
    """Return the word under which a mention and the resources that may fit it are filed."""
    if mention.form == "exact":
        return mention.target
    if mention.form == "glob":
        return _word_of_glob(mention.target)
    return plain(paths.basename(mention.target) if mention.form == "folder" else paths.stem(mention.target))


def _word_of_glob(glob: str) -> str:
    """
    >>> [_word_of_glob(glob) for glob in ("*/Main.java", "src/db/*.sql", "*.sql", "test*")]
    ['main', 'db', '.sql', '*']
    """
    *folders, name = glob.split("/")
    if "[" in glob:
        return "*"
    if not paths.is_glob(name):
        return plain(paths.stem(name))
    if literal := [folder for folder in folders if not paths.is_glob(folder)]:
        return plain(literal[-1])
    return "*" if "." not in name or paths.is_glob(_ending(name)) else _ending(name)


def _ending(name: str) -> str:
    return "." + name.rpartition(".")[2]


def _bare(path: str) -> str:
    return "/".join(map(plain, [*path.split("/")[:-1], paths.stem(path)]))

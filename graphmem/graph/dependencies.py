"""Matches what texts mention with the resources that are known, whichever of the two is seen first.

It errs towards too many edges. A walk keeps those that the text at the time of the symptom bears out.
"""

from collections.abc import Callable, Iterable
from itertools import product

from graphmem.effects import paths
from graphmem.effects.references import Mention, mentions, provided
from graphmem.effects.rules import Language, Rules
from graphmem.effects.words import plain
from graphmem.graph.sheet import Sheet
from graphmem.graph.world import Resource, World
from graphmem.model.effect import ResourceKind

MEMBER = "member"  # from a set of files to each of them
COPY_OF = "copy of"  # from a file to the one that it was copied from, where its text is not known
REFERRED_BY = "referred to by"  # from a record to one that names it: a rule may be attached from either side


class Dependencies:
    def __init__(
        self, world: World, rules: Rules, resource: Callable[[str, ResourceKind], Resource], add: Callable[..., None]
    ) -> None:
        self._world, self._rules, self._resource, self._add = world, rules, resource, add
        self._asking, self._answering = world.references.asking, world.references.answering
        self._by_key = {found.key: found for found in world.resources.values()}

    def ask(self, resource: Resource, sheet: Sheet, lines: Iterable[str]) -> None:
        """Follow the references in lines that are new to a resource."""
        texts = sheet.texts()
        language = language_for(resource.name, resource.kind, resource.language, texts, self._rules)
        found = [implied(resource.name, language, self._rules)]
        for line in lines:
            found += mentions(line, language_of_line(line, resource.kind, language, texts), self._rules)
            if language in self._rules.languages and (name := provided(line, self._rules.languages[language])):
                self._meet(resource, [name])
        for mention in filter(None, dict.fromkeys(found)):
            asking = self._asking.setdefault(_word(mention), [])
            if self._is_new(f"{resource.key} {mention}"):
                asking.append((resource.key, mention))
                for name in list(self._answering.get(_word(mention), ())):
                    self._link(resource, mention, self._world.resources[name])

    def answer(self, resource: Resource) -> None:
        """Let the references that were waiting for a new resource find it."""
        self._by_key[resource.key] = resource
        if resource.kind == "file":
            parts = resource.name.split("/")
            self._meet(resource, {"*", plain(paths.stem(resource.name)), *map(plain, parts[:-1])})
        elif resource.kind not in ("files", "command"):
            self._meet(resource, [resource.name])

    def _meet(self, resource: Resource, words: Iterable[str]) -> None:
        for word in sorted(words):
            if self._is_new(f"{word} is {resource.key}"):
                self._answering.setdefault(word, []).append(resource.name)
                for key, mention in list(self._asking.get(word, ())):
                    self._link(self._by_key[key], mention, resource)

    def _link(self, source: Resource, mention: Mention, target: Resource) -> None:
        if source is target or not self._fits(source, mention, target):
            return
        if mention.form in ("glob", "folder"):
            files = self._resource(f"{mention.target}/" if mention.form == "folder" else mention.target, "files")
            self.edge(files, target, MEMBER)
            target = files
        self.edge(source, target, str(mention))
        if source.kind == target.kind == "record":
            self.edge(target, source, REFERRED_BY)

    def _fits(self, source: Resource, mention: Mention, target: Resource) -> bool:
        form, wanted = mention
        if form == "exact" or target.kind != "file":
            return form == "exact" and (target.name == wanted or ":" in wanted)
        language = self._rules.languages[target.language]
        if form == "glob":
            return paths.ends_with(target.name, wanted)
        if form == "folder":
            return f"/{wanted}/" in f"/{target.name}"
        if form == "path":
            return paths.ends_with(target.name, wanted) or paths.ends_with(wanted, target.name)
        if language.prose or (form == "word" and not language.data and source.kind != "command"):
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

    def edge(self, source: Resource, target: Resource, via: str) -> None:
        if self._is_new(f"{source.key} {target.key} {via}"):
            self._add("DEPENDS_ON", source.key, target.key, via)

    def _is_new(self, fact: str) -> bool:
        linked = self._world.references.linked
        is_new = fact not in linked
        linked.add(fact)
        return is_new


def language_for(name: str, kind: str, language: str, texts: list[str], rules: Rules) -> str:
    """A file with no telling name may say what it is on its first line."""
    return rules.language_of(name, texts[0]) if kind == "file" and language == "any" and texts else language


def language_of_line(line: str, kind: str, language: str, texts: list[str]) -> str:
    """A command's first line is shell, whatever the language of the script that follows it."""
    return "shell" if kind == "command" and language != "record" and line == texts[0] else language


def implied(name: str, language: str, rules: Rules) -> Mention | None:
    """The files that one sees without naming them."""
    if language in rules.languages and rules.languages[language].siblings:
        return Mention("glob", paths.resolve(paths.parent(name), "*." + name.rpartition(".")[2]).lstrip("/"))
    return None


def _word(mention: Mention) -> str:
    """The word under which a mention and the resources that may fit it are filed."""
    if mention.form == "exact":
        return mention.target
    if mention.form == "glob":
        return "*"
    return plain(paths.basename(mention.target) if mention.form == "folder" else paths.stem(mention.target))


def _bare(path: str) -> str:
    return "/".join(map(plain, [*path.split("/")[:-1], paths.stem(path)]))

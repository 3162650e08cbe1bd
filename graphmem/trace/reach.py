"""Which blocks of which files a command can get to: its path.

A file is reached when text on the path refers to it, and a named block when text on the path also uses its name.
Some hops are guesses, such as from a folder to a file in it, and each of those adds to a block's doubt.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, cast

import networkx as nx

from graphmem.effects import paths
from graphmem.effects.references import Mention
from graphmem.effects.words import plain
from graphmem.graph.dependencies import COPY_OF, MEMBER, REFERRED_BY, implied
from graphmem.trace.upstream import Document

GUESS = 100  # the cost of a guessed hop; a sure one costs 1
_LEAP = 20
_MOST_LINES = 30_000
_MOST_NAMESAKES = 8  # a name with more definitions or users than this links everything


class Node(NamedTuple):
    resource: int
    block: int = 0  # the top level


class Hop(NamedTuple):
    kind: str  # "refers", "uses", "member", "copy" or "inside"
    line: int | None = None  # in the source


class Reach:
    """The blocks that can be reached from some starts, as a graph whose edges point upstream."""

    def __init__(
        self,
        documents: dict[int, Document],
        starts: Iterable[Node],
        guessed: Iterable[Node] = (),
        most_lines: int = _MOST_LINES,
    ) -> None:
        self.documents, self.starts, self.guessed = documents, list(starts), list(guessed)
        self.graph: nx.DiGraph[Node] = nx.DiGraph()
        self.cost: dict[Node, int] = {}
        self.users: dict[str, list[tuple[Node, int]]] = defaultdict(list)  # name → the lines that use it
        self.definitions: dict[str, list[Node]] = defaultdict(list)
        self._queue = [(0, documents[start.resource].name, start) for start in self.starts]
        self._queue += [(GUESS, documents[start.resource].name, start) for start in self.guessed]
        self._work = 0  # lines read
        self._unsettled: list[Node] = []
        self._typed = {
            name
            for start in self.starts
            if documents[start.resource].lines
            for name in documents[start.resource].names_used(0)
            if documents[start.resource].kind == "command"
        }
        self.graph.add_nodes_from(self.starts + self.guessed)
        heapq.heapify(self._queue)
        while (self._queue or self._unsettled) and self._work < most_lines:
            if not self._queue:
                self._settle_unnamed()
                continue
            cost, _, node = heapq.heappop(self._queue)
            if node not in self.cost:
                self.cost[node] = cost
                self._visit(node)

    def doubt(self, node: Node) -> int | None:
        """How many guesses it takes to get there; None if it cannot be reached."""
        return self.cost[node] // GUESS if node in self.cost else None

    def lines(self, most_doubt: int = 0) -> Iterator[tuple[Node, Document, int]]:
        for node, cost in self.cost.items():
            document = self.documents[node.resource]
            if cost // GUESS <= most_doubt:
                yield from ((node, document, line) for line in document.outline.blocks[node.block].lines)

    def files(self) -> list[Document]:
        """Those that are surely on the path."""
        reached = (self.documents[node.resource] for node, cost in self.cost.items() if not node.block and cost < GUESS)
        return [document for document in reached if document.kind == "file"]

    def starts_from(self, file: Document) -> bool:
        """Whether the command line names the file."""
        return any(self.graph.has_edge(start, Node(file.key)) for start in self.starts)

    def path_to(self, node: Node) -> list[Node]:
        """The route that a person would give: from file to file by references, and by a name only at the end."""

        def length(source: Node, target: Node, edge: dict[str, Any]) -> int:
            leaps = edge["hop"].kind == "uses" and source.resource != target.resource and target != node
            return int(edge["weight"]) + _LEAP * leaps

        is_led_to = any(nx.has_path(self.graph, start, node) for start in self.starts)
        starts = set(self.starts if is_led_to else self.guessed)
        return cast(list[Node], nx.multi_source_dijkstra(self.graph, starts, node, weight=length)[1])

    def _visit(self, node: Node) -> None:
        document = self.documents[node.resource]
        block = document.outline.blocks[node.block]
        if block.parent is not None:
            self._hop(node, Node(node.resource, block.parent), Hop("inside"))
        else:
            self._follow_unwritten(node, document)
        leads = document.leads(node.block)
        self._work += len(block.lines)
        for mention, line in leads.mentions.items():
            self._follow(node, line, mention)
        for name, line in leads.names.items():
            self.users[name].append((node, line))
            for definition in self.definitions.get(name, ())[:_MOST_NAMESAKES]:
                self._use(node, line, definition)
        self._enter(node, document)

    def _enter(self, node: Node, document: Document) -> None:
        """Of the blocks inside a block, some run with it, and the rest wait to be named."""
        block = document.outline.blocks[node.block]
        children = {index: document.outline.blocks[index] for index in block.children}
        picked = [index for index, child in children.items() if child.branch and plain(child.title) in self._typed]
        for index, child in children.items():
            if child.branch:
                if index in picked or not picked:
                    self._hop(node, Node(node.resource, index), Hop("inside"))
                continue
            if child.entry:
                self._hop(node, Node(node.resource, index), Hop("inside"))
            for name in sorted(child.names(document.language.data)):
                self.definitions[name].append(Node(node.resource, index))
                for user, line in self.users.get(name, ())[:_MOST_NAMESAKES]:
                    self._use(user, line, Node(node.resource, index))
        if block.children:
            self._unsettled.append(node)

    def _use(self, user: Node, line: int, definition: Node) -> None:
        """A block is no surer than the file or block that it is in."""
        source, target = self.documents[user.resource], self.documents[definition.resource]
        block = target.outline.blocks[definition.block]
        if not _can_name(source, target, block.title):
            return
        parent = block.parent or 0
        surplus = max(self.cost[Node(definition.resource, parent)] - self.cost[user], 0)
        self._hop(user, definition, Hop("uses", line), 1 + surplus // GUESS * GUESS)

    def _follow(self, node: Node, line: int | None, mention: Mention) -> None:
        source = self.documents[node.resource]
        targets = [self.documents[key] for key in source.references.get(str(mention), ())]
        for target in targets:
            rivals = [
                other
                for other in targets
                if other.stored_language == target.stored_language and other.name[-2:] == target.name[-2:]
            ]
            is_nearest = _nearness(source, target, mention) == max(
                _nearness(source, other, mention) for other in rivals
            )
            foreign = (
                mention.form == "module"
                and not source.language.runs_commands
                and target.language_name not in (source.language_name, "json", "template")
            )
            by_chance = mention.form == "word" and target.language_name == "any" and "/" not in mention.target
            guesses = 2 * foreign + (not is_nearest) + by_chance
            self._hop(node, Node(target.key), Hop("refers", line), 1 + GUESS * guesses)

    def _follow_unwritten(self, node: Node, document: Document) -> None:
        """Edges that stand on no line of text."""
        if sibling := implied(document.name, document.language_name, document.graph.rules):
            self._follow(node, None, sibling)
        for key in document.references.get(REFERRED_BY, ()):
            self._hop(node, Node(key), Hop("refers"), 1 + GUESS)
        for key in document.references.get(COPY_OF, ()):
            self._hop(node, Node(key), Hop("copy"))
        members = [self.documents[key] for key in document.references.get(MEMBER, ())]
        # `config/$1.ini` is the file that the command line names, if it names one.
        chosen = [
            member
            for member in members
            if plain(paths.stem(member.name)) in self._typed and not member.language.siblings
        ]
        for member in members:
            # A folder may be scanned for data, but code, and whatever is asked for by name, is only looked up in it.
            is_scanned = (member.language.data or member.language.provides) and not member.is_named_somewhere
            only_near = document.name.endswith("/") and not is_scanned
            passed_over = bool(chosen) and member not in chosen
            self._hop(
                node, Node(member.key), Hop("member"), 1 + GUESS * (only_near + passed_over + 2 * member.language.prose)
            )

    def _settle_unnamed(self) -> None:
        """Keys that nothing names may be read all the same: most likely when none of their neighbours is named."""
        for node in self._unsettled:
            document = self.documents[node.resource]
            children = [Node(node.resource, index) for index in document.outline.blocks[node.block].children]
            if default := document.language.default:
                rules = [
                    child
                    for child in children
                    if default.search(document.lines[document.outline.blocks[child.block].start])
                ]
                if rules and document.sheet.whole and not any(self._is_named(rule) for rule in rules):
                    self._hop(node, rules[0], Hop("inside"))
            elif document.language.data or document.language.provides:
                is_guess_already = node.block > 0 and not self._is_named(node) and self.cost[node] >= GUESS
                guesses = 1 + any(map(self._is_named, children)) - is_guess_already
                for child in (child for child in children if not document.outline.blocks[child.block].branch):
                    self._hop(node, child, Hop("inside"), 1 + GUESS * guesses)
        self._unsettled = []

    def _is_named(self, node: Node) -> bool:
        sources = self.graph.pred[node] if node in self.graph else {}
        return any(edge["hop"].kind == "uses" for edge in sources.values())

    def _hop(self, source: Node, target: Node, hop: Hop, cost: int = 1) -> None:
        if source == target or (self.graph.has_edge(source, target) and self.graph[source][target]["weight"] <= cost):
            return
        self.graph.add_edge(source, target, hop=hop, weight=cost)
        if target not in self.cost and self.cost[source] + cost < 4 * GUESS:
            heapq.heappush(self._queue, (self.cost[source] + cost, self.documents[target.resource].name, target))


def _can_name(user: Document, owner: Document, title: str) -> bool:
    """Settings and variables are for anyone. Code is named from its own language, a command line or a setting."""
    if owner.language.data or owner.language.provides or user.language_name == owner.language_name:
        return True
    if owner.language.runs_commands:
        return title.isupper() or user.kind == "command" or user.language.runs_commands
    return user.kind == "command" or user.language.data


def _nearness(source: Document, target: Document, mention: Mention) -> tuple[bool, int]:
    """Of several files that fit a reference, the one that it spells out exactly, else the one in the nearest folder."""
    folder = (
        source.name[5:].partition(" && ")[0]
        if source.name.startswith("$ cd ")
        else paths.parent(source.name)
        if source.kind == "file"
        else ""
    )
    exact = target.name in (mention.target, paths.resolve(folder, mention.target))
    return exact, paths.shared_depth(folder, paths.parent(target.name))

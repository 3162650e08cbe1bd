"""A trace as a Mermaid flowchart."""

import re
from collections import defaultdict

from graphmem.model import Trace
from graphmem.views.cards import Card, trace_board
from graphmem.views.lines import IN_FULL, plausible, undoing
from graphmem.views.text import fit, fit_name

# Mermaid reads its own syntax, HTML, Markdown, icons and formulas in a label, so little is left as it is:
# letters, digits, single spaces, and punctuation inside a word that is no web address.
_SPECIAL = re.compile(r"[^\w /=,.-]|(?<![^\W_])[._-]|[._-](?![^\W_])|(?<=www)\.|(?<=direction) ", re.IGNORECASE)
_LINES_OF_A_PATCH = 14
_STYLES = {"cause": "stroke:#e88000,stroke-width:3px", "failed": "stroke:#f5333f,stroke-width:2px"}


def trace_mermaid(trace: Trace) -> str:
    """Draw the cause's chain or, where the verdict names none, those of the first few suspects."""
    if not (board := trace_board(trace)):
        return f"flowchart TD\n  none[{_label(trace.reason)}]\n"
    causes = plausible(trace)[: min(len(trace.causes), 1 if trace.verdict == "explained" else IN_FULL)]
    cards = [card for card in board.cards if card.cause in causes or card is board.hub]
    nodes: dict[str, str] = {}  # recorded names never serve as ids
    sessions = defaultdict(list)
    for number, card in enumerate(cards):
        nodes.setdefault(card.step.id if card.step else card.title, f"step{number}")
        sessions[card.step and card.step.session].append(_card(f"step{number}", card))
    lines = sessions.pop(None, [])
    for number, (session, members) in enumerate(sessions.items()):
        lines += [f"subgraph session{number}[{_label(f'session {session}')}]", *(f"  {m}" for m in members), "end"]
    edges: dict[tuple[str, str], str] = {}
    for cause in causes:
        for link in cause.chain:
            for name in (link.source, link.target):
                if name not in nodes:
                    nodes[name] = f"via{len(nodes)}"
                    lines.append(f"{nodes[name]}([{_label(fit_name(name, 60))}])")
            arrow = "==>" if cause is causes[0] else "-->"
            source, target = nodes[link.source], nodes[link.target]
            edges.setdefault((source, target), f"{source} {arrow}|{_label(link.kind)}| {target}")
    if trace.patch:
        lines.append(f"patch[{_label(*(str(line).strip() for line in undoing(trace, _LINES_OF_A_PATCH)))}]")
        edges["patch", ""] = f"patch -.-|{_label('cures')}| step{cards.index(board.hub)}"
    styles = (f"classDef {tone} {style}" for tone, style in _STYLES.items())
    return "\n  ".join(["flowchart TD", *lines, *edges.values(), *styles]) + "\n"


def _card(node: str, card: Card) -> str:
    heading = f"{card.label} {card.step.id}" if card.step else card.label
    lines = (f"{sign.strip('!')} {text}".strip() for sign, text in card.lines)
    return f"{node}[{_label(heading, card.title, *lines)}]" + (f":::{card.tone}" if card.tone in _STYLES else "")


def _label(*lines: str) -> str:
    return '"' + "<br>".join(_SPECIAL.sub(lambda found: f"#{ord(found[0])};", fit(line, 100)) for line in lines) + '"'

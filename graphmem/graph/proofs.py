"""What proofs found, as `CAUSED` and `RAN` edges. Proofs are records but not steps, so linking does not see them."""

from graphmem.graph.database import GraphDatabase
from graphmem.graph.index import Index
from graphmem.journal import Journal
from graphmem.record import Record


def standing(journal: Journal) -> dict[str, Record]:
    """Return each symptom's latest proof. One without causes or findings takes the earlier ones back."""
    return {proof["target"]: proof for proof in journal.calls("proof") if "caused_by" in proof or "run" not in proof}


def link_proofs(journal: Journal, index: Index, database: GraphDatabase) -> None:
    """Bring the proofs' edges up to date. A relink may have dropped any of them, and changes the stamp."""
    calls = journal.calls("proof")
    seen = f"{index.setting('stamp')} {max((call['recorded'] for call in calls), default='')} {len(calls)}"
    if not calls or index.setting("proofs") == seen:
        return
    _link_causes(standing(journal), index, database)
    _link_runs({call["target"]: call for call in calls if "run" in call}, index, database)
    with index.db:
        index.set("proofs", seen)


def _link_runs(traced: dict[str, Record], index: Index, database: GraphDatabase) -> None:
    present = {row["key"]: row["recorded"] for row in database.ask("traced_steps")}
    for step, call in traced.items():
        key, run = index.key_of(step), call["run"]
        if key and present.get(key) != call["recorded"] and (paths := sorted({*run["opened"], *run["executed"]})):
            functions = [" ".join(run["executed"].get(path, ())) for path in paths]
            database.ask("drop_traced", step=key)
            database.ask("add_traced", step=key, paths=paths, functions=functions, recorded=call["recorded"])


def _link_causes(proofs: dict[str, Record], index: Index, database: GraphDatabase) -> None:
    keys = {step: key for proof in proofs.values() for step in _ends(proof) if (key := index.key_of(step))}
    wanted = {
        (keys[cause], keys[symptom], proof.get("text", ""))
        for symptom, proof in proofs.items()
        for cause in proof.get("caused_by", ())
        if cause != symptom and cause in keys and symptom in keys
    }
    rows = database.ask("proof_edges", steps=[keys[symptom] for symptom in proofs if symptom in keys] or [0])
    present = {(row["cause"], row["symptom"], row["evidence"]) for row in rows}
    for cause, symptom, _ in present - wanted:
        database.ask("drop_proof", cause=cause, symptom=symptom)
    for cause, symptom, evidence in wanted - present:
        database.ask("add_proof", cause=cause, symptom=symptom, evidence=evidence, added=max(cause, symptom))


def _ends(proof: Record) -> list[str]:
    return [proof["target"], *proof.get("caused_by", ())]

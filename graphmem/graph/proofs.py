"""Replay's proofs as `CAUSED` edges. They are records of the journal but no steps, so linking does not see them."""

from graphmem.graph.database import Database
from graphmem.graph.index import Index
from graphmem.journal import Journal
from graphmem.record import Record


def standing(journal: Journal) -> dict[str, Record]:
    """By symptom. A later proof replaces an earlier one, and one without causes or findings takes it back."""
    return {proof["target"]: proof for proof in journal.calls("proof") if "caused_by" in proof or "run" not in proof}


def link_proofs(journal: Journal, index: Index, database: Database) -> None:
    """Call it when all steps are linked. A relink may have dropped any of the edges, and changes the stamp."""
    proofs = standing(journal)
    seen = f"{index.setting('stamp')} {max((proof['recorded'] for proof in proofs.values()), default='')} {len(proofs)}"
    if not proofs or index.setting("proofs") == seen:
        return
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
    with index.db:
        index.set("proofs", seen)


def _ends(proof: Record) -> list[str]:
    return [proof["target"], *proof.get("caused_by", ())]

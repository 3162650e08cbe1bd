// Which steps lead to this one by causes that were declared, stated in words, or passed along as ids?
MATCH (:Step {key: $step})<-[path:CAUSED* SHORTEST 1..6 (edge, _ | WHERE edge.kind IN ['declared', 'stated', 'value'])]-(cause:Step)
RETURN cause.key AS key, cause.id AS id, properties(nodes(path), 'id') AS between,
       properties(rels(path), 'kind') AS kinds, properties(rels(path), 'evidence') AS evidence
ORDER BY key DESC LIMIT 50

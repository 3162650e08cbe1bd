// Which steps does this one lead to by stored causes of any kind?
MATCH (:Step {key: $step})-[path:CAUSED* SHORTEST 1..4]->(effect:Step)
RETURN effect.key AS key, effect.id AS id, properties(nodes(path), 'id') AS between,
       properties(rels(path), 'kind') AS kinds, properties(rels(path), 'evidence') AS evidence
ORDER BY key LIMIT 500

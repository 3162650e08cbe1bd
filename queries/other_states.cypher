// Which steps made earlier or later states of what these ones used or changed? The nearest come first.
MATCH (step:Step)-[:USED|PRODUCED]->(:State)-[:OF]->(resource:Resource)
WHERE step.key IN $steps
WITH DISTINCT step.key AS key, resource
MATCH (resource)<-[:OF]-(:State)<-[:PRODUCED]-(maker:Step)
WHERE maker.key <> key
RETURN key AS step, maker.key AS other
ORDER BY abs(other - step), other LIMIT 30

// Which resources did a project's steps between two keys use or change? `how` is null for a use.
MATCH (step:Step)-[edge:USED|PRODUCED]->(state:State)-[:OF]->(resource:Resource)
WHERE step.key >= $first AND step.key <= $last AND step.project = $project AND resource.kind <> 'command'
RETURN step.key AS key, resource.name AS name, resource.kind AS kind,
       CASE WHEN label(edge) = 'PRODUCED' THEN state.how END AS how
ORDER BY step.key, state.key

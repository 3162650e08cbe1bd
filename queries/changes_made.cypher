// What did these steps change? `first` and `last` are the least and the greatest of their keys.
MATCH (step:Step)-[:PRODUCED]->(state:State)-[:OF]->(resource:Resource)
WHERE step.key >= $first AND step.key <= $last AND step.key IN $steps AND state.how <> 'seen'
RETURN step.key AS step, resource.name AS name, resource.kind AS kind,
       state.how AS how, state.note AS note, state.hunks AS hunks
ORDER BY state.key LIMIT 2000

// Which states did this step make?
MATCH (:Step {key: $step})-[:PRODUCED]->(state:State)-[:OF]->(resource:Resource)
RETURN state.key AS key, state.since AS since, state.how AS how, resource.key AS resource, resource.name AS name
ORDER BY key LIMIT 50

// Which states did this step make?
MATCH (step:Step {key: $step})-[:PRODUCED]->(state:State)-[:OF]->(resource:Resource)
RETURN state.key AS key, state.since AS since, state.noticed AS noticed, state.how AS how, state.note AS note,
       state.hunks AS hunks, state.undoes AS undoes, state.carries AS carries, resource.key AS resource,
       step.id AS step, step.session AS session, resource.name AS name
ORDER BY key LIMIT 50

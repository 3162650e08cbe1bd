// Which changes came before a step: all those to the resources upstream of it, and recent ones to any other?
MATCH (state:State)-[:OF]->(resource:Resource {project: $project})
WHERE state.how <> 'seen' AND state.since <= $until AND (resource.key IN $upstream OR state.since >= $recent)
WITH state, resource ORDER BY state.key DESC LIMIT 3000
OPTIONAL MATCH (step:Step)-[:PRODUCED]->(state)
RETURN state.key AS key, state.since AS since, state.noticed AS noticed, state.how AS how, state.note AS note,
       state.hunks AS hunks, state.undoes AS undoes, state.carries AS carries, resource.key AS resource,
       step.id AS step, step.session AS session
ORDER BY key

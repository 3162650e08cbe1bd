// What did each step change, line by line?
MATCH (step:Step)-[:PRODUCED]->(state:State)-[:OF]->(resource:Resource)
WHERE state.how <> 'seen' AND state.hunks <> '[]'
RETURN step.id AS step, step.session AS session, step.project AS project, resource.name AS resource,
       state.how AS how, state.hunks AS hunks
ORDER BY state.key

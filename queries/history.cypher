// Which steps changed this resource, and how? Takes the resource's name.
MATCH (step:Step)-[:PRODUCED]->(state:State)-[:OF]->(resource:Resource {name: $name})
RETURN step.id AS step, step.project AS project, step.time AS time, state.how AS how, step.gist AS gist
ORDER BY step.key

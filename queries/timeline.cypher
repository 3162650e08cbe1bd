// What did each of the latest steps do: run a check, change something, fix a problem? An empty name matches all.
MATCH (step:Step)
WHERE $session IN ['', step.session] AND $project IN ['', step.project]
WITH step ORDER BY coalesce(step.time, timestamp('1970-01-01')) DESC, step.key DESC LIMIT $most
OPTIONAL MATCH (step)-[:PRODUCED]->(state:State)-[:OF]->(resource:Resource)
WHERE state.how <> 'seen'
WITH step, collect(DISTINCT resource.name) AS changed
OPTIONAL MATCH (step)-[:FIXED]->(problem:Problem)
RETURN step.id AS id, step.command IS NOT NULL AS is_check, changed, collect(DISTINCT problem.text) AS fixed,
       coalesce(step.time, timestamp('1970-01-01')) AS time, step.key AS key
ORDER BY time, key

// What has run in this project up to a step, how did each run end, and which command was it? Newest first.
MATCH (step:Step {project: $project})
WHERE step.key <= $until AND step.command IS NOT NULL
WITH step ORDER BY step.key DESC LIMIT 2000
OPTIONAL MATCH (step)-[:USED]->(:State)-[:OF]->(command:Resource {kind: 'command'})
RETURN step.key AS key, step.id AS id, step.command AS check_name, step.outcome AS outcome,
       collect(command.key) AS commands
ORDER BY key DESC

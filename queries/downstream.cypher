// Which steps, after a given one, ran a command that depends on this resource?
MATCH (:Resource {key: $resource})<-[:DEPENDS_ON* SHORTEST 1..16]-(command:Resource {kind: 'command'})
WITH DISTINCT command
MATCH (command)<-[:OF]-(:State)<-[:USED]-(step:Step)
WHERE step.key > $after
RETURN step.key AS key, step.id AS id, collect(command.key) AS commands
ORDER BY key LIMIT 500

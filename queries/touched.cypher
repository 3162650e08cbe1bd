// Which resources did this step use or change?
MATCH (:Step {key: $step})-[:USED|PRODUCED]->(:State)-[:OF]->(resource:Resource)
RETURN DISTINCT resource.key AS key, resource.name AS name, resource.kind AS kind
ORDER BY name

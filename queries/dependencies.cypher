// What does each of these resources refer to, and how?
MATCH (resource:Resource)-[reference:DEPENDS_ON]->(target:Resource)
WHERE resource.key IN $resources
RETURN resource.key AS key, reference.via AS via, collect(target.key) AS targets

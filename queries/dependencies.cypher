// What are these resources, and what does each refer to?
MATCH (resource:Resource)
WHERE resource.key IN $resources
OPTIONAL MATCH (resource)-[reference:DEPENDS_ON]->(target:Resource)
RETURN resource.key AS key, resource.name AS name, resource.kind AS kind, resource.language AS language,
       reference.via AS via, target.key AS target
ORDER BY name, via, target.name

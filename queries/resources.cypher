// What does this project have that an error or a person could name?
MATCH (resource:Resource {project: $project})
WHERE resource.kind <> 'command' AND resource.kind <> 'files'
RETURN resource.key AS key, resource.name AS name, resource.kind AS kind
ORDER BY name

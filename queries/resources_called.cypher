// Which resources have this name, or a path that ends in it?
MATCH (resource:Resource)
WHERE resource.name = $name
   OR (resource.kind <> 'command' AND ends_with(resource.name, concat('/', $name)))
   OR (resource.kind <> 'command' AND ends_with(resource.name, concat(':', $name)))
   OR (resource.kind = 'file' AND ends_with($name, concat('/', resource.name)))
RETURN resource.key AS resource, resource.name AS name, resource.project AS project
ORDER BY project, name

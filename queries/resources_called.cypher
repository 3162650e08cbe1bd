// Which resources have this name, or a path that ends in it?
MATCH (resource:Resource)
WHERE resource.name = $name
   OR (resource.kind <> 'command' AND (resource.name ENDS WITH '/' + $name OR resource.name ENDS WITH ':' + $name))
   OR (resource.kind = 'file' AND $name ENDS WITH '/' + resource.name)
RETURN resource.key AS resource, resource.name AS name, resource.project AS project
ORDER BY project, name

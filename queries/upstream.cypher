// Which DEPENDS_ON edges leave these resources, and those upstream of them? Edges back to a record's referrers would
// lead everywhere, so they are returned but not followed.
MATCH (resource:Resource)-[edge:DEPENDS_ON]->(target:Resource)
WHERE resource.key IN $resources
RETURN resource.key AS key, edge.via AS via, collect(target.key) AS targets
UNION ALL
MATCH (start:Resource)-[:DEPENDS_ON* SHORTEST 1..16 (e, _ | WHERE e.via <> 'referred to by')]->(resource:Resource)
WHERE start.key IN $resources
WITH DISTINCT resource LIMIT $most
OPTIONAL MATCH (resource)-[edge:DEPENDS_ON]->(target:Resource)
RETURN resource.key AS key, edge.via AS via, collect(target.key) AS targets

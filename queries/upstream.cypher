// What do these resources depend on, however indirectly? Edges back to a record's referrers would lead everywhere.
MATCH (source:Resource)-[:DEPENDS_ON* SHORTEST 1..16 (edge, _ | WHERE edge.via <> 'referred to by')]->(upstream:Resource)
WHERE source.key IN $resources
RETURN DISTINCT upstream.key AS key LIMIT $most

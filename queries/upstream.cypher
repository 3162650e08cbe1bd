// What do these resources depend on, however indirectly?
MATCH (source:Resource)-[:DEPENDS_ON* SHORTEST 1..16]->(upstream:Resource)
WHERE source.key IN $resources
RETURN DISTINCT upstream.key AS key

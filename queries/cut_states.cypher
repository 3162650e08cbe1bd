// After cut_edges, the later states.
MATCH (state:State)-[:OF]->(resource:Resource) WHERE state.key > $key AND resource.project IN $projects
DETACH DELETE state

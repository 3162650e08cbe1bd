// After cut_edges, the later states.
MATCH (state:State)-[:OF]->(:Resource {project: $project}) WHERE state.key > $key DETACH DELETE state

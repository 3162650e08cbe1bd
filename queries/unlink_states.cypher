// Removes a project's states, before its steps are linked again in a new order.
MATCH (state:State)-[:OF]->(:Resource {project: $project}) DETACH DELETE state

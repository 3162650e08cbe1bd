// Removes the rest of a project, after unlink_states.
MATCH (node:Step:Resource:Problem) WHERE node.project = $project DETACH DELETE node

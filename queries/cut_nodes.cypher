// After cut_states, all other later nodes.
MATCH (node:Step:Resource:Problem) WHERE node.key > $key AND node.project IN $projects DETACH DELETE node

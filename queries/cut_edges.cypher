// Takes a project back to a key, so that its later steps can be linked again: first, the edges that they added.
MATCH ()-[edge:DEPENDS_ON|FIXED|CAUSED]->(target) WHERE edge.added > $key AND target.project = $project DELETE edge

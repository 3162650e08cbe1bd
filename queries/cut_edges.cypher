// Takes projects back to a key, so that their later steps can be linked again: first, the edges that they added.
MATCH ()-[edge:DEPENDS_ON|FIXED|CAUSED]->(target) WHERE edge.added > $key AND target.project IN $projects DELETE edge

// Adds an edge from a failing step to each known file that a traced rerun of it opened.
MATCH (step:Step {key: $step}), (file:Resource {kind: 'file'})
WHERE file.project = step.project AND file.name IN $paths
CREATE (step)-[:RAN {functions: $functions[list_position($paths, file.name)], recorded: $recorded}]->(file)

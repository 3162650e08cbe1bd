// Which files and functions did the traced reruns of these steps use?
MATCH (step:Step)-[edge:RAN]->(file:Resource) WHERE step.key IN $steps
RETURN step.key AS key, step.id AS id, file.key AS file, edge.functions AS functions

// Which sub-agents were started between two steps, with no step of theirs on record?
MATCH (step:Step {project: $project})
WHERE step.key > $after AND step.key <= $until AND lower(step.tool) IN $tools
  AND NOT EXISTS { MATCH (step)-[:CAUSED {kind: 'instruction'}]->(:Step) }
RETURN step.id AS id
ORDER BY step.key DESC

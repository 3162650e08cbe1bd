// Which sub-agents were started since a pass, or with none in this session, with no step of theirs on record?
MATCH (step:Step {project: $project})
WHERE step.key > $after AND step.key <= $until AND ($after > 0 OR step.session = $session)
  AND lower(step.tool) IN $tools
  AND NOT EXISTS { MATCH (step)-[:CAUSED {kind: 'instruction'}]->(:Step) }
RETURN step.id AS id
ORDER BY step.key DESC

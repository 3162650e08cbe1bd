// Which problems have shown since they were last fixed, if they ever were?
MATCH (step:Step)-[:SHOWED]->(problem:Problem)
WITH problem, max(step.key) AS latest, count(*) AS times
WHERE NOT EXISTS { MATCH (fix:Step)-[:FIXED]->(problem) WHERE fix.key > latest }
MATCH (step:Step {key: latest})
RETURN problem.text AS problem, problem.project AS project, step.id AS step, times
ORDER BY latest DESC

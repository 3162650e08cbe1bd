// Which steps, up to this one, showed each of the problems that it shows?
MATCH (:Step {key: $step})-[:SHOWED]->(problem:Problem)<-[:SHOWED]-(other:Step)
WHERE other.key <= $step
RETURN problem.text AS problem, other.key AS key, other.id AS id, other.command AS check_name
ORDER BY key

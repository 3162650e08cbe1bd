// Which steps has replay proven to be the causes of these failures?
MATCH (cause:Step)-[:CAUSED {kind: 'proven'}]->(step:Step)
WHERE step.key IN $steps
RETURN cause.key AS key
ORDER BY step.key DESC, cause.key

// Which proofs does the graph already have for these symptoms?
MATCH (cause:Step)-[edge:CAUSED {kind: 'proven'}]->(symptom:Step) WHERE symptom.key IN $steps
RETURN cause.key AS cause, symptom.key AS symptom, edge.evidence AS evidence

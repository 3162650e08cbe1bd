// Adds the edge for one cause that replay proved.
MATCH (cause:Step {key: $cause}), (symptom:Step {key: $symptom})
CREATE (cause)-[:CAUSED {kind: 'proven', evidence: $evidence, added: $added}]->(symptom)

// Removes the edge of a proof that was replaced or taken back.
MATCH (:Step {key: $cause})-[edge:CAUSED {kind: 'proven'}]->(:Step {key: $symptom}) DELETE edge

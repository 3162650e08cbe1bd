// Removes the edges of a step's traced run, when a later one replaces it.
MATCH (:Step {key: $step})-[edge:RAN]->(:Resource) DELETE edge

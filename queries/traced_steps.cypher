// Which steps have the edges of a traced run, and of which record?
MATCH (step:Step)-[edge:RAN]->(:Resource) RETURN DISTINCT step.key AS key, edge.recorded AS recorded

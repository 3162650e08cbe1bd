// Which steps gave these ones a value, or are said to have caused them? An instruction leads to too much to count.
MATCH (source:Step)-[edge:CAUSED]->(step:Step)
WHERE step.key IN $steps AND edge.kind <> 'instruction'
RETURN step.key AS step, source.key AS other

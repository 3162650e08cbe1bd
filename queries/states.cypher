// Which states has this resource had? Takes the resource's key.
MATCH (state:State)-[:OF]->(:Resource {key: $resource})
RETURN state.key AS key, state.since AS since, state.noticed AS noticed, state.how AS how, state.note AS note,
       state.hunks AS hunks, state.undoes AS undoes
ORDER BY key

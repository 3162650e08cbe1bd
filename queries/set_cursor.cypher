// Stamps the graph, in the transaction of a catch-up. The place in the journal is kept in the index.
MERGE (c:Cursor {key: 0}) SET c.position = $cursor

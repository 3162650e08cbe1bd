// Which catch-up last wrote this graph? Unless the index holds the same stamp, the graph is rebuilt.
MATCH (c:Cursor) RETURN c.position AS cursor

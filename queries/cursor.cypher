// Which two batches last wrote this graph? Unless the index holds the stamp of one, the graph is rebuilt.
MATCH (c:Cursor) RETURN c.position AS cursor

// How far into the journal does this graph go?
MATCH (c:Cursor) RETURN c.position AS cursor

// Notes how far into the journal this graph goes, in the transaction that takes it there.
MERGE (c:Cursor {key: 0}) SET c.position = $cursor

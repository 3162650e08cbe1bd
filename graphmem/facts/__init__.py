"""What people have stated, and for how long it held: messages → claims → a ledger of facts → answers."""

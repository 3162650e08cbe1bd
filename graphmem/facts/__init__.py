"""Facts: what people state, and which later statements and steps retire it."""

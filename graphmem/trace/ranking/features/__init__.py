"""The evidence for and against a suspect. A feature only finds a fact and words it; `weights` says what it is worth."""

"""Answers as text for a model, for a terminal, and as a graph. Recorded text stays text in all of them."""

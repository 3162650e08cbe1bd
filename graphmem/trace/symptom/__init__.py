"""From a question to the step that shows the problem, and what its error says."""

"""From a question to its symptom, upstream to the suspects, and on to a verdict that explains itself."""

"""From a symptom to the graph upstream of it, and the changes in that graph."""

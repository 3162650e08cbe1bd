"""From the changes upstream of a symptom to suspects in order, each with its probability."""

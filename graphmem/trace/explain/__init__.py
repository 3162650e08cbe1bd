"""From ranked suspects to the answer: diffs, chains, evidence and what could not be seen."""

"""What a run costs, and the cost models over many runs."""

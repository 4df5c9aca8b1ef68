"""From goals and meters to runs."""

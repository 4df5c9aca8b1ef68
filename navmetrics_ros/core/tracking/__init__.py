"""From goals and meter readings to runs."""

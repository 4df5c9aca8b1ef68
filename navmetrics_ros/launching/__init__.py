"""What the launch files work out before they start anything."""

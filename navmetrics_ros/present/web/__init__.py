"""What the report, the status site and the statement share: style, words and the run view."""

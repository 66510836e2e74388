"""What the papers say, and the verdicts on it."""

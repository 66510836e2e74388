"""What the commands deliver on benchmarks and simulated data whose truth is known."""

"""The Page statistic as a Markov chain, and the sampling of its bursts behind a real normalizer."""

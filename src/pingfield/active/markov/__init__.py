"""The Page (CUSUM) statistic as a Markov chain, for an ideal normalizer."""

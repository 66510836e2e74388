"""Matched-field processing: processors, posteriors, the Gibbs sampler and scoring."""

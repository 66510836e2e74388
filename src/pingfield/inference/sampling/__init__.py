"""MCMC from the maxima that a search has found, and the peaks and intervals of its draws."""

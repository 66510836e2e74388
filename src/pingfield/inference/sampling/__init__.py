"""Draws around the maxima that a search has found, and their peaks and intervals."""

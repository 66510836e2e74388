"""Scan grids, climb to the local maxima of the posterior, and restart while they are in doubt."""

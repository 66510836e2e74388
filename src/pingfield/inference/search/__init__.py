"""Scan grids, climb to the posterior's local maxima, hop, and restart while they are in doubt."""

"""Figures: datasets in, a matplotlib `Figure` out."""

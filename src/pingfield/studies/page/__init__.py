"""Experiments on Abraham & Willett (2002), the Page test."""

"""The figures of Abraham & Willett (2002), and of our studies beyond it."""

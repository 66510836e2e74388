"""The likelihood of one or two sources, in noise and model error that are fitted to the data."""

"""The likelihood of one or two sources or of a track, in noise that is fitted to the data."""

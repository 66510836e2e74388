# Small sizes, to try the whole workflow in about a minute.

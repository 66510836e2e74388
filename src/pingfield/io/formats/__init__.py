"""File formats: bytes in, labelled arrays out."""

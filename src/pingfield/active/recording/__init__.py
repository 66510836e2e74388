"""`detect`'s chain: samples → cells → background → threshold rule → detector → contacts."""

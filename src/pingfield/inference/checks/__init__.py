"""Why a result of `locate`, `invert` or `track` must be withheld."""

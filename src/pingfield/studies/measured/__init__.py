"""Public recordings and benchmarks, put through `locate` and `invert`."""

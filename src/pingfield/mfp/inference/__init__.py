"""The search behind `locate`, over a source's position and an uncertain ocean.

A `plan` becomes a `space`, whose replicas come from a `mode_table` for each tone. The `sampler`
scans the `likelihood` on `grids` and carries the best nodes to the posterior by `tempering`.
`result` reports its `peaks` and the `p_value`.
"""

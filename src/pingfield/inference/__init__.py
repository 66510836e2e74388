"""One engine for `locate` and `invert`: named unknowns, forward model, likelihood and sampler.

- `priors` say what is believed of each of the `unknowns`, and a `plan` holds those of `locate`.
- The `forward` model gives the replica of any point, from the `mode_table` of one of the oceans
  that the `solver` has solved, or `anchors`. A `transect` adds what changes with range.
- The `likelihood` whitens data and replicas by the `noise` that is fitted to the data.
- The `search` scans `grids`, `climb`s to the maxima, and starts the `sampler` from a `mixture`.
- `pairs` tells two sources apart.
- The `verdict` says whether that is a source. `localization` reports its `peaks`, and `inversion`
  the ocean.

    unknowns = SearchPlan.parse(options).unknowns(environment, Phones.at(depths_m))
    model = ForwardModel(unknowns, tones_hz)    # model.fields(points), grids.grid_replicas(...)
    search = Search(model, observation, rng).find()
    draws = search.posterior().chains.draws     # (draw, axis), in the order of unknowns.names
"""

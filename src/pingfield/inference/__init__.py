"""One Bayesian model behind `locate`, `invert` and `track`.

`priors` say what is believed of each of the `unknowns`. The rest is in layers, of which each uses
only those before it:

- `propagation` gives the replicas of any values of the unknowns.
- `model` is the Gaussian likelihood, of one position or summed over the windows of a track, with
  the noise, the model error and the phones' gains that are fitted.
- `search` finds the posterior's local maxima, and the evidence for a source.
- `sampling` draws from the posterior, and finds its peaks and intervals.
- `checks` say why a result must be withheld.

`localization`, `inversion` and `tracking` make the results of the three commands.
"""

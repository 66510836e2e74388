# Each built-in study's results, for docs/parameters.md. `.ci/run` fails if a variable is named
# neither here nor in a linked page or study. A * stands for any part of a name.
page_detection: |
  `pd`, `matched_filter_pd`, their `simulated_*` twins, and `threshold`. `pd_from_zero` has no steady-state start or latent detections.
page_ping: |
  For each detector: `spikes_reported`, `reflector_reported` and `other_echoes`, which are counts, and its `statistic` and `in_echo` along time.
  The matched filter's `output_db`, its `background_db`, and their difference `normalized_db`. The sonar equation's `expected_snr_db`,
  that with its floor, `tuned_snr_db`, and each leg's `loss_db`.
page_range: |
  `pd`, `simulated_pd`, `matched_filter_pd`, and the design SNR, `tuned_snr_db`.
page_segmentation: |
  The mean absolute `start_error` and `stop_error`, in samples, over the `share_found` of the trials. The example's `signal`,
  `observed` data and `statistic`, with the marks `is_start`, `is_stop` and `is_alarm`.
page_stopping: |
  The first alarm's `pmf` and `cdf`, the CDF's last value `ping_pfa`, the binned `simulated_pmf` and `simulated_cdf`, and the design SNR, `tuned_snr_db`.
page_thresholds: |
  `page_threshold`, `matched_filter_threshold` and `cell_averaging_threshold`. What they deliver in `simulated_pings` pings:
  `page_pfa`, `matched_filter_pfa` and `cell_averaging_pfa`.
mfp_examples: |
  Each processor's `surface` and `estimate_m`, and the true `source_m`. The posterior of a `second_chain`, the `variance_mode` of both chains,
  the first tone's `phase_density`, and each trial's `phase_mode_rad`.
mfp_localization: |
  `pcl`, and along `pfa` and `statistic` the ROC `pd` and the LROC `located_pd`, which needs a correct position too. `pcl_difference` and
  `pd_difference` are paired with the baseline. `pd_error`, `located_pd_error` and `pd_difference_error` are standard errors.
  `density_with_source` and `density_noise_alone` are the statistic's, at each `level`.
mfp_sea_trial: |
  `pcl` over the positions. For the single snapshot, each model's `posterior` and `estimate_m`, `bartlett` and `bartlett_estimate_m`, and the true `source_m`.
mfp_comparison: |
  Those of [`mfp_localization`](#mfp_localization), and [errors, bounds and estimates](comparing.md#results) with their `depth_*` and `true_*` twins.
mfp_gap: |
  Those of [`mfp_localization`](#mfp_localization).
mfp_mixing: |
  Each sampler's `pcl` and share of [`stuck`](differences.md#chains-start-at-the-posteriors-peak) chains. For four long chains on one realization:
  `range_marginal`, `r_hat` and the effective sample size `ess`.
mfp_off_grid: |
  Those of [`mfp_localization`](#mfp_localization).
mfp_sensitivity: |
  Those of [`mfp_localization`](#mfp_localization), along `tones` too.
mfp_tone_levels: |
  Those of [`mfp_localization`](#mfp_localization), along `tone_spread_db` and `tones`. For each seabed, `fitted_spread_db`,
  which is NaN if none fits, and the same results there, as `fitted_*`.
page_calibration: |
  The `threshold` and the simulated `delivered_pfa` of each `rule`: the paper's, or calibrated.
page_clutter: |
  `simulated_pfa`, for each detector, with the `background` known or estimated.
page_comparison: |
  `pd`, and `pd_difference` from the first detector; `required_snr_db` for `wanted_pd`, NaN outside `snr_db`; and `roc_pd`, along `roc_pfa`
  down to ten false alarms. An alarm is a statistic above `threshold` or, with `tie_chance`, equal to it.
page_exact_sst: |
  The `threshold`, `delivered_pfa`, `simulated_pfa` and, for a steady echo at the ping's end, `pd` of each `rule`: the bound, or exact.
page_gain: |
  `required_snr_db`, the echo's whole energy over a cell's background for a Pd of a half; its `gain_db` over the first detector; and `echo_spread_s`.
page_suppression: |
  The shares of pings with the `reflector_reported`, the `reflector_alone`, and each `spike_reported`.
page_waveguide: |
  [Those under Plan a trial](planning.md#active-which-pulse-finds-the-target), and one echo's `received_db`.
asa_wedge: |
  `coherent_loss_db` and `water_depth_m`. At the receivers, our `receiver_loss_db`, the `reference_loss_db`, and the pressure's RMS `relative_error`.
mfp_coverage: |
  Of the positions given, the `coverage` of the 90% intervals, `coverage_at_level` for others, `median_width_m` and `median_error_m`. Of all cases,
  the shares `fits`, `withheld`, `right`, `wrong`, and `doubled` into two sources; and the MCMC's `least_effective_size`. These are for the ocean
  uncertain and exact, and as `*_by_error*` for each of `errors`. `pfa` and `pfa_by_noise` lie along `significance`; `pd` is the weak source's.
mfp_tracking: |
  Of the windows with a source, the share `given` a position, the right `pcl` and the `wrong` share; the `coverage` of the 90% intervals; and the share of silent windows
  with an `invented` position. `*_by_snr` pools the speeds. `_low` and `_high` are the extremes over the tows.
page_detect: |
  `delivered_pfa`, beside a cell-averaging CFAR's `cfar_pfa`. `known_snr_db`, which the detector needs in known level and clutter, and the
  `loss_db` beyond it. The share of a crowd `found`, beside `cfar_found`.
mfp_elba: |
  [Those of `locate`](locate.md#results), with the unknowns `array_*`, `seabed_*`, `thermocline_*` and `water_*`, their `draw_*`, each peak's `source`, and
  `tone_bartlett`, `degrees_of_freedom`, `surface_noise_share`, `effective_sample_size` and `fits_only_conjugated`. `fixed_*` takes the ocean as exact,
  and `located_m` has both positions. `nominal_*` is the surveyed position, `holds_nominal_*` whether our interval holds it, and `saga_*` SAGA's.
mfp_waa: |
  [Those of `invert`](python.md#invert), with `prior_low`, `prior_high`, `mismatch_median`, `p_value`, `fits`, `degrees_of_freedom` and the stated
  profiles, `*_start_m_s`. `saga_mismatch` is SAGA's.
mfp_yellow_shark: |
  Those of [`mfp_waa`](#mfp_waa), as [`invert`](python.md#invert) gives them, and the position: `best_fit_m`, the posterior's `located_m`, the surveyed `nominal_*`, and SAGA's `saga_*`.

# The SNR that `pingfield detect` needs beyond that of a Page test which knows the level and clutter.
experiment: page_detect
seed: 15
base: {pfa: 0.01, pings: 1, echo_pings: 100}
results: [loss_db, known_snr_db]
axes:
  scene: [rayleigh, k 10, k 3, k 1, k 0.5, weibull 1.5, lognormal 1, undulation 200, undulation 450, undulation 900, step 10]

# The false alarms of `pingfield detect` at its default Pfa of 0.001, for files of 200 pings.
experiment: page_detect
seed: 15
base: {pfa: 0.001, pings: 30000, echo_pings: 0, crowd_pings: 0}
axes:
  scene:
    [rayleigh, k 30, k 3, k 0.5, weibull 1.5, lognormal 1, k 1 + texture 3, k 3 + texture 20,
     undulation 450, step 6, step -20]

# The false alarms of `pingfield detect`, with its default options, for lone pings and files of 200.
experiment: page_detect
seed: 15
base: {pfa: 0.01, pings: 4000, echo_pings: 0}
axes:
  scene:
    [rayleigh, k 30, k 10, k 3, k 1, k 0.5, weibull 1.5, weibull 1, lognormal 1, lognormal 2,
     lognormal_texture 0.7, k 1 + texture 3, k 1 + texture 20, k 3 + texture 10, k 10 + texture 20,
     undulation 200, undulation 450, undulation 900, step 6, step -6, step 20, step -20,
     decay 3, k 2 + decay 2 + noise 0]

# pingfield's keys.
out: results
preset: quick
page_thresholds:
  pings: 100

# Your own.
digits: 2

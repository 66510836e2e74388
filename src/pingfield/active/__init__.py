"""Active sonar: front end, normalizers, Page detectors, their analysis, and simulated pings."""

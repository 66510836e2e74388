"""Active sonar: front end, CFAR normalizers, Page (CUSUM) tests, their theory, and simulation."""

"""What `detect`, `locate` and `track` deliver on simulated data whose truth is known."""

"""What `detect` does to a recording: samples → cells → background → threshold → echoes."""

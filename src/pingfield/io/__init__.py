"""Users' files in, netCDF out."""

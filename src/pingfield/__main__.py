"""`python -m pingfield`."""

from pingfield.cli import main

main()

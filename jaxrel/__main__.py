"""`python -m jaxrel`."""

from jaxrel.cli import main

main()

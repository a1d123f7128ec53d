"""`python -m wass`."""

from wass.cli import main

if __name__ == "__main__":
    main()

"""`python -m housecall`."""

from housecall.cli import main

if __name__ == "__main__":
    main()

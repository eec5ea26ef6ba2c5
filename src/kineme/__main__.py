"""Run the command as `python -m kineme`."""

from kineme.cli import main

if __name__ == "__main__":
    main()

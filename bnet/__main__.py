"""``python -m bnet``."""

from bnet.cli.main import main

if __name__ == "__main__":
    main()

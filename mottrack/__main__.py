import sys

from mottrack.cli.main import main

if __name__ == "__main__":
    sys.exit(main())

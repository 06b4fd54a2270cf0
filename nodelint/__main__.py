import sys

from nodelint.cli.main import main

sys.exit(main())

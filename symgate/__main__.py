import sys

from symgate.cli import main

sys.exit(main())

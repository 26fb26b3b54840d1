import sys

from symgate.cli._app import main

sys.exit(main())

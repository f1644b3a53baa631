import sys

from streamdiar.cli.main import main

sys.exit(main())

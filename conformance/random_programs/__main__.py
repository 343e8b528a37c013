import sys

from conformance.random_programs.command import main

sys.exit(main())

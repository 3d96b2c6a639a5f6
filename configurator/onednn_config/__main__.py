import sys

from onednn_config.cli.entry_point import main

sys.exit(main())

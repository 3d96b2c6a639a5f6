import sys

from onednn_config.cli import main

sys.exit(main())

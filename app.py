"""Open the page from an environment that has slicechat installed: python app.py [PATH…]"""

import sys

from slicechat.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))

"""slicechat serve"""

import os
import signal
import sys
import threading
import time
import webbrowser
from argparse import Namespace
from contextlib import suppress

from slicechat.cli.output import notice, show
from slicechat.cli.slides import fetch_language_model, settings_of
from slicechat.errors import SlicechatError
from slicechat.packs.store import BUNDLED, find_pack
from slicechat.ui.desktop import load_webview, show_window
from slicechat.ui.library import Library
from slicechat.ui.server import behind_gate, plain_app, serving
from slicechat.ui.station import Station
from slicechat.ui.study_routes import study_routes
from slicechat.workspace.studies import SUFFIX, Study


def serve(args: Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if any(path.suffix.lower() == SUFFIX for path in args.paths):
        return _serve_study(args)
    find_pack(args.model)
    if args.desktop:
        load_webview()
    station = Station(Library(args.paths, notice), args.model, settings_of(args))
    threading.Thread(target=fetch_language_model, args=[find_pack(BUNDLED)], daemon=True).start()
    with suppress(KeyboardInterrupt), serving(station, args.host, args.port) as address:
        show(args.json, {"address": address}, address)
        if args.desktop:
            show_window(address, lambda dialogs: setattr(station, "dialogs", dialogs))
        else:
            _browse(address, args)


def _serve_study(args: Namespace) -> None:
    from slicechat.evaluation.ratings import paired_results

    if len(args.paths) > 1 or args.desktop:
        raise SlicechatError("A study is served alone, in the browser: slicechat serve NAME.study")
    app = plain_app([study_routes(Study(args.paths[0]), paired_results)])
    with suppress(KeyboardInterrupt), behind_gate(lambda: app, args.host, args.port) as address:
        show(args.json, {"address": address}, address)
        _browse(address, args)


def _browse(address: str, args: Namespace) -> None:
    notice("slicechat is running. Press Ctrl+C to stop it.")
    if not args.no_browser and _has_display():
        webbrowser.open(address)
    while True:
        time.sleep(3600)


def _has_display() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))

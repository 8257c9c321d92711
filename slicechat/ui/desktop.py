"""The page in a window of its own, with the system's open and save dialogs."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from slicechat.errors import SlicechatError


class Dialogs:
    """Each returns what the user chose, or nothing if they cancelled."""

    def __init__(self, window: Any) -> None:
        self.window = window

    def open(self, folder: bool) -> list[Path]:
        kinds = load_webview().FileDialog
        kind = kinds.FOLDER if folder else kinds.OPEN
        return _paths(self.window.create_file_dialog(kind, allow_multiple=not folder))

    def save(self, name: str) -> list[Path]:
        kind = load_webview().FileDialog.SAVE
        return _paths(self.window.create_file_dialog(kind, save_filename=name))


def load_webview() -> Any:
    try:
        import webview
    except ImportError as error:
        raise SlicechatError(
            "--desktop needs an extra: pip install 'slicechat[desktop]'"
        ) from error
    return webview


def show_window(address: str, on_open: Callable[[Dialogs], None]) -> None:
    """Returns when the user closes the window."""
    webview = load_webview()
    window = webview.create_window(
        "slicechat", address, width=1366, height=768, min_size=(1000, 600), text_select=True
    )
    on_open(Dialogs(window))
    webview.start(gui="qt" if sys.platform == "linux" else None)


def _paths(chosen: Any) -> list[Path]:
    return [Path(name) for name in ([chosen] if isinstance(chosen, str) else chosen or []) if name]

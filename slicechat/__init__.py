"""Open a whole-slide image, see what the encoder prunes, chat about it and draft a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from slicechat.analysis.maps import save_map
    from slicechat.analysis.pipeline import Analyzer
    from slicechat.analysis.result import Analysis, Settings
    from slicechat.chat.conversation import Answer, Chat
    from slicechat.errors import SlicechatError
    from slicechat.packs.store import find_pack
    from slicechat.reports.draft import Case
    from slicechat.reports.writing import write_draft
    from slicechat.slides.slide import Slide

__all__ = [
    "Analysis",
    "Analyzer",
    "Answer",
    "Case",
    "Chat",
    "Settings",
    "SlicechatError",
    "Slide",
    "find_pack",
    "save_map",
    "write_draft",
]
_MODULES = (
    *("errors", "slides.slide", "packs.store", "analysis.pipeline", "analysis.maps"),
    *("chat.conversation", "reports.writing"),
)


def __getattr__(name: str) -> Any:
    """Imports on first use, so that the command line starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'slicechat' has no attribute {name!r}")
    modules = (import_module(f"slicechat.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))

"""Import of WeasyPrint, and installation advice for a system that lacks Pango or a font."""

import re
import sys
import unicodedata
from types import ModuleType
lazy import ctypes.util

from reporter.errors import InputError

_LINUX_ADVICE = (
    "`apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0` (Debian, Ubuntu) "
    "or `dnf install pango` (Fedora)"
)
_ADVICE_BY_PLATFORM = {
    "darwin": (
        "`brew install pango`, and if it is still not found, "
        "`export DYLD_FALLBACK_LIBRARY_PATH=$(brew --prefix)/lib`"
    ),
    "win32": (
        "`pacman -S mingw-w64-ucrt-x86_64-pango` in MSYS2's UCRT64 shell, and if it is still not "
        "found, set WEASYPRINT_DLL_DIRECTORIES to MSYS2's ucrt64\\bin directory"
    ),
}
_CJK_NAME_PREFIXES = (
    "CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH",
)  # fmt: skip
# On Linux, `find_library` takes a name with neither a "lib" prefix nor a version suffix.
_FOREIGN_LIBRARY_NAME_PATTERN = re.compile(r"^lib|-\d$|-0\.0$")


def load_weasyprint() -> ModuleType:
    """Import and return WeasyPrint. Raise InputError if it cannot load Pango."""
    try:
        import weasyprint
    except OSError:
        advice = _ADVICE_BY_PLATFORM.get(sys.platform, _LINUX_ADVICE)
        raise InputError(
            "PDF output requires the Pango library (text and HTML output do not); install Pango "
            f"with {advice}"
        ) from None
    module: ModuleType = weasyprint
    return module


def skip_foreign_library_names() -> None:
    """Patch `ctypes.util.find_library` on Linux to skip the library names of other platforms.

    WeasyPrint tries every platform's name for each library. For each name that is not found,
    Python runs a compiler and a linker, which doubles the import time. The patch is global, so
    only the worker process may apply it.
    """
    find_library = ctypes.util.find_library
    if sys.platform == "linux":
        ctypes.util.find_library = lambda name: (
            None if _FOREIGN_LIBRARY_NAME_PATTERN.search(name) else find_library(name)
        )


def suggest_font(character: str) -> str:
    """Return the name and the Debian package of the Noto font that has `character`."""
    script = unicodedata.name(character, "").partition(" ")[0]
    if script.startswith(_CJK_NAME_PREFIXES):
        return "Noto Sans CJK (fonts-noto-cjk)"
    if unicodedata.category(character) == "So":
        return "Noto Color Emoji (fonts-noto-color-emoji)"
    return f"Noto Sans {script.title()}".strip() + " (fonts-noto-core)"

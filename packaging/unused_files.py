"""The Qt and pyqtgraph files that the frozen build excludes, on every platform."""

import re

_UNUSED_PATH_PATTERN = re.compile(
    r"Qt6?(Qml|Quick|Network|Pdf|VirtualKeyboard|EglFS|EglFs)|Qt/translations|PySide6/translations"
    r"|opengl32sw|plugins/(egldeviceintegrations|generic|networkinformation|tls)/"
    r"|plugins/\w+/(lib)?q(eglfs|linuxfb|minimalegl|vkkhrdisplay|vnc|direct2d|gtk3"
    r"|pdf|tiff|webp|icns|tga|wbmp|tvirtualkeyboard)"
    r"|pyqtgraph/(examples|icons/peegee)"
)


def is_unused(relative_path: str) -> bool:
    return bool(_UNUSED_PATH_PATTERN.search(relative_path.replace("\\", "/")))

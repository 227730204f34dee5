"""Photos that arrive on standard input or through a named pipe, and so can be read only once."""

import re
import sys
from pathlib import Path

from se2net.errors import SE2NetError
from se2net.image.read import opened

PIPE = Path("-")
NEXT_PICTURE = rb"(\x89PNG\r\n|\xff\xd8\xff|RIFF....WEBP)"


def is_pipe(path: Path) -> bool:
    return path == PIPE or path.is_fifo() or path.is_socket()


def read_pipe(path: Path) -> bytes:
    """Read the one picture that a pipe holds."""
    if path == PIPE and sys.stdin.isatty():
        raise SE2NetError("standard input is a terminal: pipe a photo in, or name a file")
    data = sys.stdin.buffer.read() if path == PIPE else path.read_bytes()
    if _holds_several(data):
        raise SE2NetError("the pipe holds several pictures, one after another: save them in a folder, and give that")
    return data


def _holds_several(data: bytes) -> bool:
    """Tell a stream of frames, as from `cat` or FFmpeg's image2pipe. A decoder would read the first and stop."""
    if data.startswith(b"\x89PNG"):
        return bool(re.search(rb"IEND\xaeB`\x82" + NEXT_PICTURE, data, re.DOTALL))
    if data.startswith(b"\xff\xd8"):
        # A phone's JPEG lists the depth and gain maps that follow it in an MPF segment.
        return b"MPF\0" not in data and bool(re.search(rb"\xff\xd9" + NEXT_PICTURE, data, re.DOTALL))
    if data.startswith(b"RIFF"):
        return data.startswith(b"RIFF", 8 + int.from_bytes(data[4:8], "little"))
    with opened(data) as image:
        if getattr(image, "is_animated", False):  # one file of several pages, which gets a note of its own
            return False
    header = re.match(rb"P[1-6]\s+\d+\s+\d+\s|.{16}", data, re.DOTALL)  # the other formats' frames repeat this
    return bool(header and data.find(header[0], 1) > 0)

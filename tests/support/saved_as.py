"""The ways in which people save a text file, and what a failed download or PyTorch leaves in a file's place."""

import codecs
import io
import pickle
import zipfile
from collections.abc import Callable

AWKWARD_FOLDER = "mes modèles à 語"


def _with_last_newline(text: str) -> str:
    return text.removesuffix("\n") + "\n"


def _crlf(text: str) -> str:
    return _with_last_newline(text).replace("\n", "\r\n")


# Each takes text whose lines end in LF.
SAVED_AS: dict[str, Callable[[str], bytes]] = {
    "bom": lambda text: codecs.BOM_UTF8 + _with_last_newline(text).encode(),
    "crlf": lambda text: _crlf(text).encode(),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + _crlf(text).encode("utf-16-le"),  # as PowerShell's > writes
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + _with_last_newline(text).encode("utf-16-be"),
    "no-last-newline": lambda text: text.removesuffix("\n").encode(),
}


def _torch_zip() -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as contents:
        contents.writestr("archive/data.pkl", pickle.dumps({"weight": [0.0]}, protocol=2))
    return archive.getvalue()


_TORCH_MAGIC = 0x1950A86A20F9469CFC6C  # the first pickle in a file of PyTorch's format before 1.6
_LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d' * 32}\nsize 269060552\n"
_ERROR_PAGE = "<!DOCTYPE html>\n<html><head><title>403 Forbidden</title></head><body>Sign in first.</body></html>\n"

# Each has its bytes, and what an error must call it.
IMPOSTORS: dict[str, tuple[bytes, str]] = {
    "lfs-pointer": (_LFS_POINTER.encode(), "Git LFS pointer"),
    "web-page": (_ERROR_PAGE.encode(), "web page"),
    "torch-zip": (_torch_zip(), "as PyTorch saves"),
    "torch-legacy": (pickle.dumps(_TORCH_MAGIC, protocol=2) + pickle.dumps(1001, protocol=2), "as PyTorch saves"),
}

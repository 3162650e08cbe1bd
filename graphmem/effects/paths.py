"""Paths as text. They belong to the machine where the step ran, so the file system is never asked."""

import posixpath
import re
from fnmatch import fnmatchcase

_ABSOLUTE = re.compile(r"[/~]|[A-Za-z]:/")
_LONGEST_PATH = 4096  # no system has a longer one


def resolve(folder: str, path: str) -> str:
    r"""`path` as seen from `folder`, with forward slashes. An empty folder is the project's root.

    >>> resolve("/srv/shop", "../etc/a.ini"), resolve("", "./a"), resolve("C:\\shop", "src\\a.py")
    ('/srv/etc/a.ini', 'a', 'C:/shop/src/a.py')
    """
    folder, path = folder[:_LONGEST_PATH].replace("\\", "/"), path[:_LONGEST_PATH].replace("\\", "/")
    if folder and not is_absolute(path):
        path = f"{folder.removesuffix('/')}/{path}"
    joined = posixpath.normpath(path)
    return "" if joined == "." else joined


def is_absolute(path: str) -> bool:
    return bool(_ABSOLUTE.match(path))


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path


def ends_with(path: str, ending: str) -> bool:
    """Whether the path's last parts are `ending`, which may be a glob."""
    return fnmatchcase("/" + path, "*/" + ending) if is_glob(ending) else ("/" + path).endswith("/" + ending)


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def basename(path: str) -> str:
    return path.rpartition("/")[2]


def stem(path: str) -> str:
    """The file's name up to its first dot; a leading dot is part of it."""
    name = basename(path)
    return name[:1] + name[1:].partition(".")[0]


def shared_depth(one: str, other: str) -> int:
    """How many leading folders two paths share."""
    return len(posixpath.commonprefix([one.split("/"), other.split("/")]))

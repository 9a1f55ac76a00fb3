"""Paths as a code host knows them."""

import os
from pathlib import Path

from onnx_doctor.settings.globs import absolute


def repository_root() -> Path:
    """The top of the checkout that the working directory is in, or else the working directory."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if os.path.lexists(folder / ".git"):
            return folder
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or here).resolve()
    return workspace if here.is_relative_to(workspace) else here


def path_within(root: Path, file: str) -> str | None:
    """`file` relative to `root`, with forward slashes; None if it is elsewhere."""
    path = absolute(Path(file))
    for spelling in (path, Path(os.path.realpath(path.parent), path.name)):
        if spelling.is_relative_to(root):
            return spelling.relative_to(root).as_posix()
    return None

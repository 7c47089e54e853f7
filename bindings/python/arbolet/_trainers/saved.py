"""The file that a trainer would write."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory


def saved(save_model: Callable[[str], object], name: str) -> bytes:
    with TemporaryDirectory() as folder:
        path = Path(folder, name)
        save_model(str(path))
        return path.read_bytes()

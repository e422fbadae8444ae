"""The plug-ins that `connect` is asked to load, as the native module and a private server take them."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from axdsp.errors import invalid

PluginFiles = Sequence[str | os.PathLike[str]]
PluginOptions = Mapping[str, object]

_SHIPPED = Path(__file__).parent.parent / "plugins"


def _locate(file: str) -> str:
    """A bare name, such as "onnx", may be that of a plug-in in this package."""
    shipped = Path(os.environ.get("AXDSP_PLUGIN_DIR") or _SHIPPED, f"{file}.so")
    return str(shipped) if file.isidentifier() and shipped.exists() else file


def find_onnx_runtime() -> Path | None:
    """The library within the onnxruntime package, which is not imported."""
    package = find_spec("onnxruntime")
    folder = Path(package.origin).parent / "capi" if package and package.origin else None
    return next(folder.glob("libonnxruntime.so.*"), None) if folder else None


@dataclass(frozen=True)
class Plugins:
    files: Sequence[str] = ()
    options: Sequence[str] = ()  # NAME=VALUE

    @classmethod
    def of(cls, files: PluginFiles, options: PluginOptions | None) -> Plugins:
        if isinstance(files, str | os.PathLike):
            raise invalid("bad_option", f"plugins must be a list, such as [{os.fspath(files)!r}]")
        paths = [_locate(os.fspath(file)) for file in files]
        values = dict(options or {})
        if any(Path(path).stem == "onnx" for path in paths) and (runtime := find_onnx_runtime()):
            values.setdefault("onnxruntime", os.environ.get("AXDSP_ONNXRUNTIME") or runtime)
        return cls(paths, [f"{name}={value}" for name, value in values.items()])

    @property
    def flags(self) -> list[str]:
        return [f"--plugin={file}" for file in self.files] + [
            f"--plugin-option={pair}" for pair in self.options
        ]

"""The C API, through ctypes."""

from __future__ import annotations

import ctypes
import json
import os
import re
import threading
import weakref
from collections.abc import Iterable
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any, Union

PathLike = Union[str, "os.PathLike[str]"]

library = ctypes.CDLL(str(Path(__file__).parent / "lib" / "libisaprobe_c.so"))
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "prober_new": (c_void_p, c_char_p),
    "prober_refresh": (None, c_void_p),
    "prober_free": (None, c_void_p),
    "stop_when": (None, POINTER(c_int)),
    "plan": (c_void_p, c_void_p, c_char_p, c_char_p),
    "devices": (c_void_p, c_void_p),
    "snapshot": (c_void_p, c_void_p),
    "build": (c_void_p, c_void_p, c_char_p, c_size_t, c_char_p),
    "retarget": (c_void_p, c_void_p, c_char_p, c_size_t),
    "fit_launch": (c_void_p, c_void_p, c_char_p),
    "link_all": (c_void_p, c_void_p, POINTER(c_char_p), POINTER(c_size_t), c_size_t, c_char_p),
    "pack": (c_void_p, POINTER(c_void_p), POINTER(c_char_p), POINTER(c_size_t), c_size_t, c_char_p),
    "compile": (c_void_p, c_void_p, c_char_p, c_size_t, c_char_p),
    "inspect": (c_void_p, c_void_p, c_char_p, c_size_t, c_char_p),
    "plan_from_json": (c_void_p, c_char_p),
    "result_status": (c_int, c_void_p),
    "result_json": (c_char_p, c_void_p),
    "result_bytes": (c_void_p, c_void_p, POINTER(c_size_t)),
    "result_free": (None, c_void_p),
}
for _name in (
    *("make_report", "diagnose", "check", "verify", "diff_targets", "summarize_fleet"),
    *("export_variables", "export_architectures", "export_flags", "make_overlay"),
    *("choose", "diff_snapshots", "plan_fewest", "trace_pins"),
):
    _SIGNATURES[_name] = (c_void_p, c_void_p, c_char_p)
for _name, (_returns, *_takes) in _SIGNATURES.items():
    _function = getattr(library, f"isaprobe_{_name}")
    _function.restype, _function.argtypes = _returns, _takes


class Error(Exception):
    """A refusal: a stable `code`, the cause as `message`, and the fix as `remedy`."""

    def __init__(self, code: str, message: str, remedy: str) -> None:
        super().__init__(code, message, remedy)
        self.code, self.message, self.remedy = code, message, remedy

    def __str__(self) -> str:
        return f"{self.message}. Fix: {self.remedy}" if self.remedy else self.message


class NoPlan(Error):
    """No plan is possible with these tools."""


class BadInput(Error, ValueError):
    """A bad option, GPU name, feature name, snapshot or program."""


class ToolFailed(Error):
    """A tool that was needed could not be asked."""


# Python carries a path's stray bytes as lone surrogates, and our JSON as private-use characters.
_SHIFT = 0x10FF00 - 0xDC00


def _shift(value: Any, pattern: str, by: int) -> Any:
    if isinstance(value, (str, os.PathLike)):
        return re.sub(pattern, lambda match: chr(ord(match[0]) + by), os.fspath(value))
    if isinstance(value, (list, tuple)):
        return [_shift(item, pattern, by) for item in value]
    if isinstance(value, dict):
        return {key: _shift(item, pattern, by) for key, item in value.items()}
    return value


def many(values: PathLike | Iterable[PathLike]) -> list[PathLike]:
    """A lone string is one item, not a list of its letters."""
    return [values] if isinstance(values, (str, os.PathLike)) else list(values)


def c_text(text: str) -> bytes:
    """For an argument that C takes up to its first NUL."""
    if "\0" in text:
        raise BadInput("bad-option", f"{text!r} holds a NUL", "Leave it out")
    return text.encode(errors="surrogateescape")


def encode(value: dict[str, Any]) -> bytes:
    return json.dumps(_shift(value, "[\udc80-\udcff]", _SHIFT)).encode()


class Result:
    """Owns an isaprobe_result. One that holds no document raises its error instead."""

    def __init__(self, handle: int) -> None:
        self.handle = handle
        weakref.finalize(self, library.isaprobe_result_free, handle).atexit = False
        self.status: int = library.isaprobe_result_status(handle)
        if self.status != 0 and "code" in (note := self.value()):
            kind = {1: NoPlan, 2: BadInput}.get(self.status, ToolFailed)
            raise kind(note["code"], note["message"], note["remedy"])

    def __reduce__(self) -> Any:
        """Only a plan's result is kept, and so copied."""
        return plan_result, (self.value(),)

    def text(self) -> str:
        return str(library.isaprobe_result_json(self.handle), "ascii")

    def value(self) -> Any:
        return _shift(json.loads(self.text()), "[\U0010ff80-\U0010ffff]", -_SHIFT)

    def data(self) -> bytes:
        size = c_size_t()
        address = library.isaprobe_result_bytes(self.handle, ctypes.byref(size))
        return ctypes.string_at(address, size.value)


def call(name: str, handle: Any, *arguments: Any) -> Result:
    """Calls a function that may run tools, such that Ctrl-C ends it at once."""
    function = getattr(library, f"isaprobe_{name}")
    # Only the main thread is told of signals, and only while it is not inside C code.
    if threading.current_thread() is not threading.main_thread():
        return Result(function(handle, *arguments))
    stop, done = c_int(), threading.Event()
    results: list[int] = []

    def work() -> None:
        library.isaprobe_stop_when(ctypes.byref(stop))
        try:
            results.append(function(handle, *arguments))
        finally:
            done.set()

    worker = threading.Thread(target=work)
    try:
        worker.start()
    except RuntimeError:  # The process is at its limit of threads, or shutting down.
        return Result(function(handle, *arguments))
    try:
        done.wait()
    except BaseException:
        stop.value = 1
        worker.join()
        library.isaprobe_result_free(results[0])
        if name not in ("build", "link_all", "pack"):
            library.isaprobe_prober_refresh(handle)
        raise
    worker.join()
    return Result(results[0])


def plan_result(plan: dict[str, Any]) -> Result:
    return Result(library.isaprobe_plan_from_json(encode(plan)))

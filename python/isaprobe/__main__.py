"""Runs the isa-probe program that the wheel holds."""

import os
import signal
import sys
from pathlib import Path


def _own_environment_is_meant() -> bool:
    """Not if another is active, nor if it holds only this tool, as those of pipx and uv do."""
    if sys.prefix == sys.base_prefix:
        return False
    if __name__ == "__main__":  # `python -m isaprobe` names its interpreter.
        return True
    installed = {each.name.split("-")[0] for each in Path(__file__).parents[1].glob("*.dist-info")}
    return not os.environ.get("VIRTUAL_ENV") and bool(installed - {"isaprobe", "pip", "setuptools"})


def main() -> None:
    program = str(Path(__file__).parent / "bin" / "isa-probe")
    if _own_environment_is_meant():
        os.environ["VIRTUAL_ENV"] = sys.prefix
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()

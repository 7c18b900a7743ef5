import sys

import pytest

pytest.register_assert_rewrite("support")
from environments import add_extension, add_torch  # noqa: E402
from support import BUILD, SOURCE, Machine, need  # noqa: E402


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "root").mkdir()
    return Machine(tmp_path / "root")


@pytest.fixture(scope="session")
def isaprobe(tmp_path_factory):
    """The package, laid out as in the wheel."""
    package = tmp_path_factory.mktemp("site") / "isaprobe"
    package.mkdir()
    for entry in [*(SOURCE / "python/isaprobe").glob("*.py"), need(BUILD / "lib")]:
        (package / entry.name).symlink_to(entry)
    sys.path.insert(0, str(package.parent))
    return __import__("isaprobe")


@pytest.fixture
def sound(machine):
    add_torch(machine)
    add_extension(machine)
    return machine

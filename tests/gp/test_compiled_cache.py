"""A small package stands in for the kernel, whose compilation takes too long to repeat here."""

import importlib
import os
import shutil
import subprocess
import sys

import pytest

from sexpr.native import cache, linking
from tests.paths import Program

SOURCES = {
    "__init__": "",
    "figures": "OFFSET = 1\n",
    "inner": "from gp.native.jit import inlined\n@inlined\ndef scaled(x): return 2 * x\n",
    "outer": """from gp.native.jit import compiled
from specimen.figures import OFFSET
from specimen.inner import scaled
@compiled
def answer(x): return scaled(x) + OFFSET
""",
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "specimen"
    folder.mkdir()
    for name, text in SOURCES.items():
        (folder / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    return folder


def answer():
    """What a new process would compute, and whether it would find the code in the cache."""
    for name in [name for name in sys.modules if name.startswith("specimen")]:
        del sys.modules[name]
    function = importlib.import_module("specimen.outer").answer
    return function(10), bool(function.stats.cache_hits)


def entries(folder):
    return list(folder.rglob("*.nb?"))


@pytest.mark.parametrize(
    ("name", "old", "new", "value"),
    [("inner", "2 *", "3 *", 31), ("figures", "1", "5", 25), ("outer", ") +", ") -", 19)],
)
def test_a_change_to_any_source_is_compiled_and_replaces_the_old_code(
    package, name, old, new, value
):
    assert [answer(), answer()] == [(21, False), (21, True)]
    (package / f"{name}.py").write_text(SOURCES[name].replace(old, new))
    assert [answer(), answer()] == [(value, False), (value, True)]
    assert len(entries(package)) == 1


DAMAGE = {
    "emptied": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "garbage": lambda content: b"garbage" * 100,
    "one flipped bit": lambda content: content[:900] + bytes([content[900] ^ 1]) + content[901:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_rebuilt(package, damage):
    answer()
    for path in entries(package):
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [answer(), answer()] == [(21, False), (21, True)]


def test_the_users_folder_stands_in_for_the_packages_and_neither_is_needed(package, tmp_path):
    (package / "__pycache__").write_text("a file, so that even root can't write in it")
    assert [answer(), answer()] == [(21, False), (21, True)]
    assert entries(tmp_path / "home")
    shutil.rmtree(tmp_path / "home")
    (tmp_path / "home").write_text("")
    assert [answer(), answer()] == [(21, False), (21, False)]


def test_processes_may_compile_at_once_and_others_use_their_work(package, tmp_path):
    script = "from specimen.outer import answer; print(answer(10))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    children = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, env=environment)
        for _ in range(2)
    ]
    assert [child.communicate()[0].strip() for child in children] == [b"21", b"21"]
    assert answer() == (21, True)


def test_simulators_are_rebuilt_when_damaged_and_do_not_pile_up(package, tmp_path, monkeypatch):
    def stored_by(number):
        monkeypatch.setattr(linking, "_OBJECTS", {})
        return int(Program(f"(define (evaluate n) {number})", True).results(1)[0])

    monkeypatch.setattr(cache, "KEPT", 2)
    assert [stored_by(number) for number in (1, 2, 3, 3)] == [1, 2, 3, 3]
    assert len(entries(tmp_path / "home")) == 2
    for path in entries(tmp_path / "home"):
        path.write_bytes(DAMAGE["truncated"](path.read_bytes()))
    assert stored_by(3) == 3

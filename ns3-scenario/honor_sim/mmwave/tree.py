"""Finds the user's built ns-O-RAN, and compiles our scenario against it once."""

import fcntl
import hashlib
import logging
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from honor.errors import InputError
from honor.files import replacing

VARIABLE = "HONOR_NS_O_RAN"
INSTRUCTIONS = "https://openrangym.com/tutorials/ns-o-ran"
SOURCES = Path(__file__).with_name("src")
_MODULES = (
    "mmwave",
    "lte",
    "oran-interface",
    "applications",
    "internet",
    "point-to-point",
    "spectrum",
    "propagation",
    "antenna",
    "mobility",
    "network",
    "core",
)
_FLAGS = ("-std=c++17", "-O2", "-ftree-vectorize", "-fPIC", "-shared", "-pthread", "-Wl,-z,defs")
_E2SIM_HEADERS = Path("/usr/local/include/e2sim")  # where its makers' package puts them
_ERRORS_SHOWN = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Tree:
    root: Path
    libraries: tuple[Path, ...]
    include_folders: tuple[Path, ...]


def find_tree() -> Tree:
    named = os.environ.get(VARIABLE, "").strip()
    if not named:
        raise InputError(
            "the `mmwave` scenario runs on ns-O-RAN, which is not part of HONOR. Build its "
            f"ns-3 mmWave tree with the oran-interface module ({INSTRUCTIONS}), then set "
            f"{VARIABLE} to the folder that holds its `ns3` script"
        )
    root = Path(os.path.expanduser(named)).resolve()  # noqa: PTH111 (Path's raises on ~nobody)
    if not (root / "src/mmwave").is_dir():
        raise InputError(
            f"{VARIABLE}={named} has no src/mmwave: set it to the ns-O-RAN folder that holds "
            "the `ns3` script"
        )
    if not (root / "contrib/oran-interface").is_dir():
        raise InputError(f"{root} has no contrib/oran-interface: add it as {INSTRUCTIONS} says")
    return Tree(root, _libraries(root), (root / "build/include", _e2sim_headers(root)))


def _libraries(root: Path) -> tuple[Path, ...]:
    """A name ends in its build profile. Of several profiles, the one built last is taken."""
    built = list((root / "build/lib").glob("libns3*-mmwave*.so"))
    built = [path for path in built if "-test" not in path.name]
    if not built:
        raise InputError(f"{root} is not built: build/lib has no mmwave library")
    newest = max(built, key=lambda path: path.stat().st_mtime_ns)
    libraries = [newest.with_name(newest.name.replace("mmwave", module)) for module in _MODULES]
    for library in libraries:
        if not library.is_file():
            raise InputError(f"{root} is only partly built: build/lib has no {library.name}")
    return tuple(libraries)


def _e2sim_headers(root: Path) -> Path:
    """Those that the tree itself was built with."""
    folder = _E2SIM_HEADERS
    cache = root / "cmake-cache/CMakeCache.txt"
    if cache.is_file():
        pattern = rb"^e2sim_header_internal_e2sim\.hpp:FILEPATH=(.+)/e2sim\.hpp$"
        if found := re.search(pattern, cache.read_bytes(), re.MULTILINE):
            folder = Path(os.fsdecode(found[1]))
    if not (folder / "e2sim.hpp").is_file():
        raise InputError(f"{folder} has no e2sim.hpp: install e2sim as {INSTRUCTIONS} says")
    return folder


def scenario_library() -> Path:
    """Our scenario, compiled if neither it nor the tree is as it was last time."""
    tree = find_tree()
    digest = hashlib.sha256(repr((tree, _FLAGS)).encode())
    for library in tree.libraries:
        digest.update(f"{library.stat().st_size} {library.stat().st_mtime_ns}".encode())
    for source in sorted([*SOURCES.glob("*.cc"), *SOURCES.glob("*.h")]):
        digest.update(source.read_bytes())
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    path = Path(home, "honor", "mmwave", f"scenario-{digest.hexdigest()[:16]}.so").absolute()
    if path.exists():
        return path
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A campaign's workers all arrive here at once: one compiles and the others wait.
        with path.with_name("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                with replacing(path) as draft:
                    _compile(tree, draft, path.with_suffix(".log"))
    except OSError as error:
        raise InputError(
            f"cannot cache the `mmwave` scenario in {path.parent} ({error.strerror}): "
            "point XDG_CACHE_HOME at a writable folder"
        ) from None
    return path


def build_files() -> list[Path]:
    """The files whose content decides a run's results."""
    return [scenario_library(), *find_tree().libraries]


def _compile(tree: Tree, draft: Path, output: Path) -> None:
    log.warning("Compiling the `mmwave` scenario against %s. This is done once.", tree.root)
    compiler = shlex.split(os.environ.get("CXX", "")) or ["g++"]
    command = [*compiler, *_FLAGS, "-o", str(draft), "-iquote", str(SOURCES)]
    for folder in tree.include_folders:
        command += ["-isystem", str(folder)]
    command += ["-x", "c++", "-", "-x", "none", *map(str, tree.libraries)]
    command += ["-Xlinker", "-rpath", "-Xlinker", str(tree.libraries[0].parent)]
    # As one unit: nearly all of the time goes into ns-3's headers.
    unit = "".join(f'#include "{source.name}"\n' for source in sorted(SOURCES.glob("*.cc")))
    try:
        result = subprocess.run(
            command, input=unit, capture_output=True, text=True, errors="replace", check=False
        )
    except OSError as error:
        raise InputError(
            f"cannot run {compiler[0]} ({error.strerror}): set CXX to the compiler that "
            "built ns-O-RAN"
        ) from None
    if result.returncode:
        output.write_text(result.stderr)
        errors = [line for line in result.stderr.splitlines() if re.search("error|undefined", line)]
        raise InputError(
            f"the `mmwave` scenario does not compile against {tree.root}. It is written for "
            f"ns-O-RAN on ns-3.38; the compiler's whole output is in {output}\n"
            + "\n".join(errors[:_ERRORS_SHOWN])
        )

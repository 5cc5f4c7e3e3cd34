"""The paper's traffic (section IV-A2) from SUMO: IDM, with Poisson arrivals at both ends."""

import functools
import gzip
import hashlib
import importlib.util
import os
import re
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

from honor.cells import SLOT_S
from honor.errors import InputError
from honor.files import write_whole
from honor_sim.fcd import MAX_POSITIONS, read_fcd
from honor_sim.mobility import Mobility
from honor_sim.scenario import Carriageway

SHIPPED = Path(__file__).with_name("traffic")
MIN_DENSITY, MAX_DENSITY = 0.01, 5.0

_RECIPE = "1, SUMO 1.29.0"  # Names the cache: change it with anything that changes a trace.
_MAX_DRAWS = 500


class SumoMissingError(InputError):
    """The trace is neither shipped nor cached, and SUMO is not there to make it."""

    shipped: Sequence[int] = ()
    """The seeds that ship for the same road and density."""


@functools.lru_cache(maxsize=4)
def generated_mobility(road: Carriageway, density: float, seed: int) -> Mobility:
    return read_fcd(trace_file(road, density, seed))


def check_density(density: float) -> None:
    if not MIN_DENSITY <= density <= MAX_DENSITY:
        raise InputError(
            f"--density must be from {MIN_DENSITY} to {MAX_DENSITY:g} vehicles a second, "
            f"not {density}"
        )


def trace_file(road: Carriageway, density: float, seed: int) -> Path:
    check_density(density)
    drive_s = road.length_m / (max(road.lane_speeds_kmh) / 3.6)
    if 2 * density * road.arrival_window_s * drive_s / SLOT_S > MAX_POSITIONS / 2:
        raise InputError(
            f"the trace would pass the limit of {MAX_POSITIONS:,} positions: "
            "lower --density, road.arrival_window_s or road.length_m"
        )
    shipped = SHIPPED if _key(road) == _key(Carriageway()) else None
    return shipped_or_cached(
        shipped, _key(road), density, seed, lambda: generate(road, density, seed)
    )


def shipped_or_cached(
    shipped: Path | None, key: str, density: float, seed: int, make: Callable[[], bytes]
) -> Path:
    """`shipped` is the folder of this road's shipped traces, and `key` names its cache."""
    name = _name(density, seed)
    if shipped and (shipped / name).exists():
        return shipped / name
    path = _cache(key) / name
    if not path.exists():
        try:
            _publish(path, make())
        except SumoMissingError as missing:
            names = (
                sorted(p.name.removesuffix(".xml.gz") for p in shipped.glob("*.gz"))
                if shipped
                else []
            )
            error = SumoMissingError(
                f"{missing}. Without it these run: {', '.join(names)}" if names else str(missing)
            )
            prefix = _name(density, "").removesuffix(".xml.gz")
            error.shipped = [int(n.removeprefix(prefix)) for n in names if n.startswith(prefix)]
            raise error from None
    return path


def generate(road: Carriageway, density: float, seed: int) -> bytes:
    """Gzipped FCD. A run without any vehicle is drawn again."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "routes.xml").write_text(_routes(road, density))
        network = _network(road, folder)
        for draw in range(_MAX_DRAWS):
            sumo_seed = zlib.crc32(f"{seed} {draw}".encode()) >> 1 if draw else seed
            fcd = simulate(folder, network, sumo_seed, f"--step-length {SLOT_S}")
            if b"<vehicle " in gzip.decompress(fcd):
                return fcd
    raise InputError("no vehicle ever enters the road: raise --density or road.arrival_window_s")


def simulate(folder: Path, network: Path, seed: int, options: str) -> bytes:
    """Gzipped FCD of the folder's routes.xml."""
    options += f" -r routes.xml --seed {seed} --no-step-log"
    options += " --fcd-output fcd.xml --fcd-output.attributes x,y"
    _run("sumo", folder, "-n", str(network), *options.split())
    # SUMO's opening comment holds the date and local paths.
    fcd = re.sub(
        rb"<!--.*?-->\s*", b"", (folder / "fcd.xml").read_bytes(), count=1, flags=re.DOTALL
    )
    return gzip.compress(fcd, compresslevel=6, mtime=0)


def convert(folder: Path, nodes: str, edges: str) -> Path:
    """SUMO's network of these XML elements."""
    (folder / "nodes.xml").write_text(f"<nodes>{nodes}</nodes>")
    (folder / "edges.xml").write_text(f"<edges>{edges}</edges>")
    options = "-n nodes.xml -e edges.xml -o net.xml --no-turnarounds --offset.disable-normalization"
    _run("netconvert", folder, *options.split())
    return folder / "net.xml"


def _routes(road: Carriageway, density: float) -> str:
    flows = "".join(
        f'<flow id="{edge}" type="car" from="{edge}" to="{edge}" begin="0" '
        f'end="{road.arrival_window_s}" period="exp({density})" '
        'departLane="random" departSpeed="max"/>'
        for edge in ("east", "west")
    )
    # Left to SUMO's defaults, every vehicle would change to the fastest lane within seconds.
    car = (
        f'<vType id="car" carFollowModel="IDM" maxSpeed="{max(road.lane_speeds_kmh) / 3.6}" '
        'speedDev="0" lcSpeedGain="0" lcKeepRight="0"/>'
    )
    return f"<routes>{car}{flows}</routes>"


def _network(road: Carriageway, folder: Path) -> Path:
    path = _cache(_key(road)) / "road.net.xml"
    if path.exists():
        return path
    # SUMO numbers lanes from the outside.
    lanes = "".join(
        f'<lane index="{index}" speed="{kmh / 3.6}"/>'
        for index, kmh in enumerate(reversed(road.lane_speeds_kmh))
    )
    edges = "".join(
        f'<edge id="{edge}" from="{start}" to="{end}" numLanes="{len(road.lane_speeds_kmh)}" '
        f'width="{road.lane_width_m}">{lanes}</edge>'
        for edge, start, end in (("east", "a", "b"), ("west", "b", "a"))
    )
    nodes = f'<node id="a" x="0" y="0"/><node id="b" x="{road.length_m}" y="0"/>'
    _publish(path, convert(folder, nodes, edges).read_bytes())
    return path


def _run(program: str, folder: Path, *options: str) -> None:
    # Only the pinned package will do: another SUMO would give a seed another trace.
    package = importlib.util.find_spec("sumo")
    home = Path(package.origin).parent if package and package.origin else None
    if home is None:
        raise SumoMissingError(
            "this road, --density and --seed need SUMO: install the extra `sim` "
            "(pip install '.[sim]'), or give --mobility"
        )
    result = subprocess.run(
        [home / "bin" / program, "--xml-validation", "never", *options],
        cwd=folder,
        env=os.environ | {"SUMO_HOME": str(home)},
        capture_output=True,
        text=True,
    )
    if result.returncode:
        hint = " On Debian: apt-get install libx11-6 libxext6 libxrender1 libgl1 libatomic1"
        raise InputError(
            f"SUMO's {program} failed: {result.stderr.strip()[-500:]}."
            + hint * ("shared libraries" in result.stderr)
        )


def _name(density: float, seed: int | str) -> str:
    return f"density{float(density)}-seed{seed}.xml.gz"


def _key(road: Carriageway) -> str:
    sizes = (road.length_m, road.lane_width_m, road.arrival_window_s, *road.lane_speeds_kmh)
    return hashlib.sha256(f"{_RECIPE} {[*map(float, sizes)]}".encode()).hexdigest()[:16]


def _cache(key: str) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home, "honor", "mobility", key).absolute()


def _publish(path: Path, content: bytes) -> None:
    """Parallel workers may make the same file: each sees it whole or not at all."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)
    except OSError as error:
        raise InputError(
            f"cannot cache the trace in {path.parent} ({error.strerror}): "
            "point XDG_CACHE_HOME at a writable folder"
        ) from None

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from honor.cells import nci_of
from honor.errors import InputError
from honor_sim.macro.random_sites import random_road
from honor_sim.macro.route import along_sites
from honor_sim.macro.site_list import read_sites, write_sites

CLEAN = """\
pci,latitude,longitude,azimuth_deg,height_m
1,48.1,11.5,0,30.5
2,48.1,11.5,120,30.5
3,48.1,11.51,240,
4,48.1001,11.5,240,30.5
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
HEADER = CLEAN.splitlines()[0]


def read(tmp_path, content):
    path = tmp_path / "sites.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sites(path)


def test_the_cells_of_one_roof_are_one_site_on_a_map_in_metres(tmp_path):
    sites = read(tmp_path, CLEAN)
    assert [(c.pci, c.site, nci_of(c.cell)) for c in sites.cells] == [
        (1, 0, 0x11),
        (2, 0, 0x12),
        (4, 0, 0x13),
        (3, 1, 0x21),
    ]
    assert sites.cells[3].position_m == pytest.approx((744.8, 0), abs=0.1)
    assert [sector.height_m for sector in sites.sectors] == [30.5, 30.5, 30.5, 25]


@pytest.mark.parametrize(
    "content",
    [
        GERMAN,
        GERMAN.replace("\n", "\r\n").encode("utf-8-sig"),
        GERMAN.replace(";", "\t").encode("utf-16"),
        "\n".join(",".join(f'"{x}"' for x in line.split(";")) for line in GERMAN.splitlines()),
        CLEAN.replace(HEADER, "NR PCI,Lat,Long,Azimuth (°),Antenna Height [m]").encode("cp1252"),
        CLEAN.replace(",", " | "),
        f"Sites, München\n\n{CLEAN}\n,,,,\n  \n".replace("\n3", "\n\n3"),
        CLEAN.replace("240,\n", "240\n"),
        "\n".join(f"name,{line},note" for line in CLEAN.splitlines()),
        CLEAN.replace("30.5", "30.5 m").replace(",120,", ",120°,").replace("\n4,", "\n0x4,"),
    ],
    ids=range(10),
)
def test_a_list_as_people_save_it_reads_as_the_clean_one(tmp_path, content):
    assert read(tmp_path, content).sectors == read(tmp_path, CLEAN).sectors


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no column for pci, latitude"),
        (HEADER, "no cell under the header"),
        (CLEAN.replace("azimuth_deg", "angle"), "no column for azimuth_deg"),
        (CLEAN.replace("height_m", "lat"), "both 'latitude' and 'lat'"),
        (CLEAN.replace(",120,", ",420,"), "row 3: azimuth_deg.*360"),
        ("\n" + CLEAN.replace("\n3,48.1,11.51,240", "\n\n3,48.1,11.51,-5"), "row 6: azimuth_deg"),
        (CLEAN.replace(",120,", ",,"), "row 3: azimuth_deg"),
        (CLEAN.replace("\n3,", "\n1008,"), "row 4: pci"),
        (CLEAN.replace("\n3,", "\n1.000,"), "row 4: write pci in plain digits"),
        (CLEAN.replace("\n3,", "\n2,"), "row 4: PCI 2 is also in row 3, 745 m away"),
        (CLEAN.replace("48.1,11.51", "11.51,48.1"), "row 4: .* km from the others.*swapped"),
        (CLEAN.replace("48.1,11.5,0", "11.5,48.1,0"), "row 2: .*swapped"),
        (CLEAN.replace("48.1,11.51", "139.7,35.6"), "row 4: latitude.*swapped"),
        (CLEAN.replace("48.1,11.51", "0,0"), "row 4: .* km from the others$"),
        (CLEAN.replace("48.1,11.51", "48,1,11,51"), "row 4: it has 7 values under 5 headers"),
        (CLEAN.replace("height_m", "nci").replace("30.5", "77"), "row 3: nci 77 is also"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_wrong_list_is_refused_with_its_row(tmp_path, content, cause):
    with pytest.raises(InputError, match=f"sites.csv.*{cause}"):
        read(tmp_path, content)


def test_whole_numbers_may_be_grouped(tmp_path):
    sites = read(tmp_path, "pci;lat;lon;azimuth;nci\n1.003;48,1;11,5;0;12\N{NO-BREAK SPACE}345 678")
    assert (sites.cells[0].pci, nci_of(sites.cells[0].cell)) == (1003, 12345678)


def test_a_pci_may_return_where_no_ue_hears_both(tmp_path):
    assert len(read(tmp_path, CLEAN + "1,48.1,11.7,0,30\n").cells) == 5


def test_a_column_that_looks_like_a_setting_is_not_dropped_in_silence(tmp_path, caplog):
    read(tmp_path, CLEAN.replace("height_m", "Height (ft)"))
    assert "'Height (ft)' is not read" in caplog.text


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 2**31))
def test_a_random_list_reads_back_and_the_road_passes_its_sites_in_any_order(
    tmp_path_factory, seed
):
    path, (sectors, _) = tmp_path_factory.mktemp("sites") / "sites.csv", random_road(seed)
    write_sites(path, sectors)
    sites = read_sites(path)
    assert list(sites.sectors) == sectors
    points = sites.site_points_m()
    route = along_sites(np.array(random.Random(seed).sample(list(points), len(points))))
    assert route.course_m == pytest.approx(along_sites(points).course_m)
    passed = route.place(np.outer(np.arange(0, route.length_m, 10), (1, 0)))
    assert max(np.hypot(*(passed - point).T).min() for point in points) < 450


@settings(deadline=None)
@given(st.integers(0, len(CLEAN)), st.integers(0, 20), st.text(',;"\n.-e019 \0', max_size=4))
def test_a_damaged_list_is_read_or_refused(tmp_path_factory, start, length, insert):
    try:
        sites = read(tmp_path_factory.mktemp("s"), CLEAN[:start] + insert + CLEAN[start + length :])
    except InputError as error:
        assert "sites.csv" in str(error)
    else:
        assert np.isfinite(sites.points_m).all()

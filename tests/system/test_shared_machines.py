"""Two real servers, as hwloc recorded them."""

import json
import pathlib

import pytest

MACHINES = pathlib.Path(__file__).parents[3] / "shared/machines"
pytestmark = pytest.mark.skipif(not MACHINES.is_dir(), reason="the shared folder is absent")


@pytest.mark.parametrize(
    ("file", "count", "linked_together", "link"),
    [
        ("nvidiaDGX2.xml", 16, 16, {"kind": "NVSwitch", "bytes_per_second": 150e9}),
        ("power8gpudistances.xml", 4, 2, {"kind": "NVLink", "bytes_per_second": 40e9}),
    ],
)
def test_nodes_buses_and_peers(pjrun, file, count, linked_together, link):
    report = json.loads(pjrun.command("machine", "--from", MACHINES / file, "--json").stdout)
    halves = [0] * (count // 2) + [1] * (count // 2)
    assert [device["numa_node"] for device in report["devices"]] == halves
    assert [device["bus"] for device in report["devices"]] == halves
    groups = [index // linked_together for index in range(count)]
    assert report["peers"] == [[a == b for a in groups] for b in groups]
    assert report["links"][0][1] == link


def test_a_description_file_is_the_same_gpu_as_its_name(pjrun):
    described, named = (
        pjrun.command("topology", f"{target}:2x4x8", "--json").stdout
        for target in [MACHINES / "h100.txtpb", "h100"]
    )
    assert described == named
    assert json.loads(named)["devices"][63]["coords"] == [1, 3, 7]

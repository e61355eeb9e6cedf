"""Reading a control group's limits, from a copy of the files that the kernel would show."""

import pytest

from bot.config.alerts import Overload
from bot.features.monitoring.gauges import Gauges
from bot.features.monitoring.overload import is_critical, is_overloaded


def machine(root, membership, files):
    for name, text in {"proc/self/cgroup": membership, **files}.items():
        path = root / (name if name.startswith("proc") else f"sys/fs/cgroup/{name}")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
    return Gauges(root, root=root)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/team.slice/crewline.service",
            {
                "team.slice/crewline.service/memory.max": "max",
                "team.slice/crewline.service/memory.current": 10,
                "team.slice/crewline.service/memory.stat": "inactive_file 0",
                "team.slice/memory.max": 1000,
                "team.slice/memory.current": 1199,
                "team.slice/memory.stat": "anon 999\ninactive_file 200",
            },
        ),
        (
            "4:memory:/docker/unseen-from-inside\n0::/",
            {
                "memory/memory.limit_in_bytes": 1000,
                "memory/memory.usage_in_bytes": 1199,
                "memory/memory.stat": "total_inactive_file 200",
            },
        ),
    ],
)
def test_memory_is_a_share_of_the_nearest_limit_less_the_cache(tmp_path, membership, files):
    assert machine(tmp_path, membership, files).read()["memory"] == pytest.approx(99.9)


def test_load_under_a_quota_is_the_time_used_and_held_back(tmp_path):
    def stat(seconds):
        used = f"usage_usec {2 * seconds}000000\nthrottled_usec {4 * seconds}000000"
        return {"cpu.max": "200000 100000", "cpu.stat": used}

    gauges, loads = machine(tmp_path, "0::/", stat(0)), []
    for seconds in (0, 30, 3000):
        machine(tmp_path, "0::/", stat(seconds))
        loads.append(gauges.read(seconds)["load"])
    assert loads[0] == 0
    assert 0 < loads[1] < 1.5, "a short burst is no overload"
    assert loads[2] == pytest.approx(3)


def test_without_control_groups_the_machine_is_read(tmp_path):
    readings = Gauges(tmp_path, root=tmp_path).read()
    assert 0 < readings["memory"] < 100
    assert 0 < readings["disk"] <= 100


def test_a_reading_that_hovers_at_the_threshold_is_one_episode():
    thresholds, states = Overload().thresholds("memory"), [False]
    for reading in (91, 92, 91, 93, 88, 92, 86, 91):
        states.append(is_overloaded(reading, thresholds, was=states[-1]))
    assert states[1:] == [False, True, True, True, True, True, False, False]


@pytest.mark.parametrize(
    ("keys", "memory", "expected"),
    [({}, 95, False), ({}, 96, True), ({"memory_percent": 99}, 98, False)],
)
def test_memory_is_never_critical_unannounced(keys, memory, expected):
    assert is_critical(memory, Overload(**keys)) == expected

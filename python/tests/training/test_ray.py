import sys

from training_helpers import run


def test_on_two_nodes():
    """Ray listens on every interface, so it gets a network with nothing but loopback."""
    isolated = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc", "--map-root-user"]
    loopback = ["sh", "-c", 'ip link set lo up && "$@"', "sh"]
    cases = [sys.executable, "-m", "pytest", "-x", "-q", "python/tests/training/ray_cases.py"]
    done = run(*isolated, *loopback, *cases, RAY_USAGE_STATS_ENABLED="0")
    assert "5 passed" in done.stdout

"""`serve` as a real process: killed, stopped, short of disk, and behind TLS."""

import resource
import shutil
import ssl
import subprocess
import sys
import urllib.request

import pytest

from collecting import Client
from waymask_server.status import study_status
from waymask_sim.benchmarks._load import Devices, send, survive_crashes, two_week_study, wait_for
from waymask_sim.benchmarks._servers import collector_process


def test_kill_9_loses_and_doubles_nothing(tmp_path, new_database):
    audit = survive_crashes(two_week_study(tmp_path / "study", new_database()), rounds=3)
    assert audit.acknowledged and audit.interrupted
    assert (audit.lost, audit.twice, audit.miscounted) == (0, 0, 0)


def test_nor_does_crashing_postgres_under_two_collectors(tmp_path, cluster):
    audit = survive_crashes(two_week_study(tmp_path / "study", cluster.new_database()), 2, cluster)
    assert audit.acknowledged and audit.interrupted
    assert (audit.lost, audit.twice, audit.miscounted) == (0, 0, 0)


def test_sigterm_answers_all_that_it_stored(tmp_path):
    folder = two_week_study(tmp_path / "study", None)
    with collector_process(folder.path) as server:

        def stop(load):
            wait_for(load, 500)
            server.process.terminate()
            server.process.wait(60)

        load = send([server], Devices(folder.study).requests(range(10**6), folder.join_token), stop)
    assert server.process.returncode == 0 and set(load.statuses) <= {200, 408}
    assert study_status(folder, 0)["events"] == 24 * len(load.acknowledged)


@pytest.mark.skipif(sys.platform != "linux", reason="changes another process's limits")
def test_a_full_disk_gets_503_until_there_is_room(tmp_path):
    folder = two_week_study(tmp_path / "study", None)
    devices = Devices(folder.study)
    with collector_process(folder.path, stderr=subprocess.PIPE) as server:
        client = Client(server.url, folder.join_token)
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (300_000, limits[1]))
        load = send([server], devices.requests(range(3000), folder.join_token))
        assert set(load.statuses) == {200, 503}
        responses = [client.post(devices.batch(number)) for number in range(3000, 3020)]
        assert responses[-1].headers["Retry-After"] and client.ask("GET", "/healthz").status == 503
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        assert client.post(devices.batch(4000)).status == client.ask("GET", "/healthz").status == 200
    acknowledged = len(load.acknowledged) + sum(response.status == 200 for response in responses) + 1
    assert study_status(folder, 0)["events"] == 24 * acknowledged


def test_tls(tmp_path, require):
    require(shutil.which("openssl"), "openssl")
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True)
    folder = two_week_study(tmp_path / "study", None)
    with collector_process(
        folder.path, "--tls-cert", tmp_path / "cert", "--tls-key", tmp_path / "key"
    ) as server:
        trusting = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=tmp_path / "cert"))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting)
        assert server.url.startswith("https://") and opener.open(f"{server.url}/healthz").read() == b"ok\n"

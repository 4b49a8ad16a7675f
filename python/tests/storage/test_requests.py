"""How many requests a source makes, and what becomes of those that fail."""

import collections
import gzip
import itertools
import json
import os
import subprocess
import sys

import pytest

import forebay as fb
from helpers import ROOT, eventually
from test_records_files import saved, tar

COUNT, SIZE = 60, 50_000


@pytest.fixture
def samples(folder):
    """The same contents as a tar file and as an image folder."""
    contents = [os.urandom(SIZE) for _ in range(COUNT)]
    saved(folder / "a.tar", tar((f"{nth}.bin", content) for nth, content in enumerate(contents)))
    for nth, content in enumerate(contents):
        saved(folder / f"images/class/{nth:02}.jpg", content)
    return contents


@pytest.fixture(params=["tar", "folder"])
def source(request, samples, url):
    if request.param == "tar":
        return lambda **options: fb.TarDataset(url / "a.tar", **options)
    return lambda **options: fb.ImageFolderDataset(url / "images", **options)


def epoch(data):
    """Nothing is read ahead for the next."""
    return [bytes(row[0]) for row in data.create_tuple_iterator(num_epochs=1)]


def test_one_thread_has_many_requests_under_way_and_makes_none_twice(source, samples, proxy):
    fb.config.set_num_parallel_workers(1)
    data = source(shuffle=False, num_shards=2, shard_id=1)
    proxy.downloads()
    proxy.delay = 0.3
    assert epoch(data) == samples[1::2]
    assert len(proxy.downloads()) == COUNT // 2
    assert proxy.most_at_once > 8


def test_neighbours_come_in_one_request_also_when_shuffled(samples, url, proxy):
    data = fb.TarDataset(url / "a.tar", shuffle=True)
    proxy.downloads()
    assert sorted(epoch(data)) == sorted(samples)
    assert len(proxy.downloads()) == 1


def test_downloads_stay_within_the_budget(samples, url, proxy):
    fb.config.set_memory_budget(8 * SIZE)
    data = fb.TarDataset(url / "a.tar", shuffle=False, num_shards=2, shard_id=0)
    proxy.downloads()
    proxy.delay = 0.02
    rows = iter(data)
    first = [bytes(next(rows)[0]) for _ in range(2)]
    assert len(proxy.downloads()) < 16
    assert first + [bytes(row[0]) for row in rows] == samples[::2]


def test_what_is_not_needed_is_not_downloaded(samples, url, proxy):
    assert len(list(fb.ImageFolderDataset(url / "images").project("label"))) == COUNT
    assert proxy.downloads() == []
    cached = fb.ImageFolderDataset(url / "images").cache()
    assert sorted(epoch(cached)) == sorted(epoch(cached)) == sorted(samples)
    assert len(proxy.downloads()) == COUNT


def test_tables_in_a_bucket_spare_other_machines_the_scan(samples, folder, url, proxy):
    command = [sys.executable, "-m", "forebay", "index", url / "a.tar", "--index-dir", url / "index"]
    subprocess.run(command, check=True, cwd=ROOT / "python")
    proxy.downloads()
    assert len(fb.TarDataset(url / "a.tar", index_dir=url / "index")) == COUNT
    assert sum(path.endswith(".tar") for path in proxy.downloads()) <= 1
    saved(folder / "a.tar", tar([("0.bin", b"new")]))
    assert epoch(fb.TarDataset(url / "a.tar", index_dir=url / "index")) == [b"new"]


def test_the_disk_cache_serves_later_epochs_and_mends_itself(source, samples, proxy, tmp_path, monkeypatch):
    monkeypatch.setenv("FOREBAY_OBJECT_CACHE", str(tmp_path))
    data = source(shuffle=False)
    assert epoch(data) == samples
    proxy.downloads()
    assert epoch(data) == samples
    assert proxy.downloads() == []
    assert (tmp_path / "objects-1").stat().st_mode & 0o077 == 0
    for block in tmp_path.glob("*/*/*"):
        block.write_bytes(block.read_bytes()[::-1])
    assert epoch(data) == samples
    assert proxy.downloads() != []


def test_the_disk_cache_is_bounded_and_never_stale(source, samples, folder, tmp_path, monkeypatch):
    monkeypatch.setenv("FOREBAY_OBJECT_CACHE", str(tmp_path))
    monkeypatch.setenv("FOREBAY_OBJECT_CACHE_GIB", str(2**-10))
    assert epoch(source(shuffle=False)) == samples
    assert 2**19 < sum(block.stat().st_size for block in tmp_path.glob("*/*/*")) <= 2**20
    samples[0] = samples[0][::-1]
    saved(folder / "a.tar", tar((f"{nth}.bin", content) for nth, content in enumerate(samples)))
    saved(folder / "images/class/00.jpg", samples[0])
    assert epoch(source(shuffle=False)) == samples


def test_idle_blocks_make_room_in_the_disk_cache(samples, folder, url, proxy, tmp_path, monkeypatch):
    def downloads(name):
        proxy.downloads()
        assert len(epoch(fb.TarDataset(url / name))) == COUNT
        return len(proxy.downloads())

    monkeypatch.setenv("FOREBAY_OBJECT_CACHE", str(tmp_path))
    monkeypatch.setenv("FOREBAY_OBJECT_CACHE_GIB", str(7 / 1024))
    for name in ("idle.tar", "new.tar"):
        saved(folder / name, (folder / "a.tar").read_bytes())
    assert downloads("a.tar") and downloads("idle.tar")
    for block in tmp_path.glob("*/*/*"):
        os.utime(block, (0, 0))
    assert downloads("a.tar") == 0 < downloads("new.tar")
    assert downloads("a.tar") == downloads("new.tar") == 0 < downloads("idle.tar")
    assert downloads("a.tar") == downloads("new.tar") == 0
    assert sum(block.stat().st_size for block in tmp_path.glob("*/*/*")) <= 7 << 20


@pytest.mark.parametrize("fault", [429, 500, 503, "drop", "cut", "stall"])
def test_passing_faults_are_retried(fault, source, samples, proxy, monkeypatch):
    monkeypatch.setenv("AWS_TIMEOUT", "700ms" if fault == "stall" else "30s")
    data, tries = source(shuffle=False, num_shards=10, shard_id=0), collections.Counter()

    def fail_at_first(request):
        tries[request.path, request.headers["Range"]] += 1
        return fault if tries[request.path, request.headers["Range"]] == 1 and tries.total() < 5 else None

    proxy.fault = fail_at_first
    assert epoch(data) == samples[::10]
    assert tries.total() > COUNT // 10


@pytest.mark.parametrize("mode", ["skip", "replace"])
@pytest.mark.parametrize("fault", [503, 403, "drop"])
def test_lasting_faults_are_raised_and_never_skipped(fault, mode, source, proxy, monkeypatch):
    monkeypatch.setenv("FOREBAY_OBJECT_RETRIES", "1")
    data = source(shuffle=False).take(3).on_error(mode)
    proxy.fault = lambda request: fault
    with pytest.raises(RuntimeError, match=r"s3://.*(a\.tar|00\.jpg)"):
        epoch(data)
    assert data.error_count() == 0


def test_a_fault_within_a_compressed_stream_is_no_bad_sample(folder, url, proxy, monkeypatch):
    monkeypatch.setenv("FOREBAY_OBJECT_RETRIES", "0")
    saved(folder / "a.gz", gzip.compress(os.urandom(400_000).hex("\n", 50).encode()))
    data = fb.TextFileDataset(url / "a.gz", shuffle=False).on_error("skip")
    proxy.fault = lambda request: None if request.headers["Range"].startswith("bytes=0-") else 503
    with pytest.raises(RuntimeError, match="503"):
        list(data)


@pytest.mark.parametrize("size", [SIZE, 10])
def test_an_object_that_changes_is_an_error(size, source, samples, folder):
    data = source(shuffle=False).on_error("skip")
    assert epoch(data) == samples
    saved(folder / "a.tar", tar((f"{nth}.bin", bytes(size)) for nth in range(COUNT)))
    saved(folder / "images/class/07.jpg", bytes(size))
    with pytest.raises(RuntimeError, match="has changed since it was opened"):
        epoch(data)


def test_an_abandoned_pass_stops_asking(samples, url, proxy):
    fb.config.set_memory_budget(8 * SIZE)
    rows = iter(fb.ImageFolderDataset(url / "images").repeat())
    assert len(list(itertools.islice(rows, 5))) == 5
    del rows
    assert eventually(lambda: proxy.waiting == 0)
    assert len(proxy.downloads()) < COUNT


def test_credentials_show_nowhere(source, url, proxy, caplog, monkeypatch):
    data = source()
    next(iter(data))
    shown = [data.explain(), data.to_json(), json.dumps(data.state_dict())]
    monkeypatch.setenv("AWS_SESSION_TOKEN", "a-session-token")
    proxy.fault = lambda request: 403
    with pytest.raises(RuntimeError, match="403") as refused:
        source()
    with pytest.raises(RuntimeError, match="403 Forbidden: Refused") as quoted:
        fb.vision.read_file(url / "a.tar")
    shown += [str(refused.value), str(quoted.value), caplog.text]
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        assert os.environ[name] not in "".join(shown)


@pytest.mark.parametrize(
    "given", ["s3://id:hunter2@bucket/a", "s3://id:a/hunter2@bucket/a", "https://127.0.0.1/a?a=/hunter2"]
)
@pytest.mark.parametrize("source", [fb.TextFileDataset, fb.ImageFolderDataset, fb.MindDataset, fb.Schema])
def test_a_url_with_a_secret_is_refused_without_repeating_it(source, given, proxy):
    with pytest.raises(ValueError, match="environment variables") as refused:
        source(given)
    assert "hunter2" not in str(refused.value)
    assert proxy.requests == []


def test_a_manifest_with_a_signed_url_is_refused_without_repeating_it(tmp_path):
    line = {"source": "https://127.0.0.1/a?sig=hunter2", "usage": "train", "annotation": [{"name": "cat"}]}
    with pytest.raises(ValueError, match="environment variables") as refused:
        fb.ManifestDataset(saved(tmp_path / "a.manifest", json.dumps(line)))
    assert "hunter2" not in str(refused.value)


def test_an_index_in_an_unknown_store_is_refused(samples, folder):
    with pytest.raises(ValueError, match="obs:// is none of s3://"):
        fb.TarDataset(folder / "a.tar", index_dir="obs://bucket/index")


def test_downloads_that_failed_ahead_are_tried_again_when_they_are_needed(samples, url, proxy, monkeypatch):
    monkeypatch.setenv("FOREBAY_OBJECT_RETRIES", "0")
    fb.config.set_memory_budget(8 * SIZE)
    rows = iter(fb.ImageFolderDataset(url / "images", shuffle=False))
    refused = set()

    def refuse_once(request):
        is_first = request.path.endswith("5.jpg") and request.path not in refused
        refused.add(request.path)
        return 503 if is_first else None

    proxy.fault = refuse_once
    assert [bytes(image) for image, _ in rows] == samples


def test_a_source_takes_nothing_that_was_downloaded_for_another(samples, folder, url, proxy):
    earlier = iter(fb.ImageFolderDataset(url / "images", shuffle=False).filter(lambda image, label: True))
    next(earlier)
    assert eventually(lambda: len(proxy.requests) > COUNT and proxy.waiting == 0)
    saved(folder / "images/class/59.jpg", b"new")
    assert epoch(fb.ImageFolderDataset(url / "images", shuffle=False))[-1] == b"new"


def test_a_source_keeps_the_endpoint_that_it_was_opened_with(samples, url, monkeypatch):
    data = fb.ImageFolderDataset(url / "images", shuffle=False)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "for another bucket")
    assert data.state_dict()["epoch"] == 0
    assert epoch(data) == samples

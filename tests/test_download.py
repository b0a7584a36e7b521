import gzip
import hashlib
import io
import json
import shutil
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from string import ascii_lowercase

import numpy as np
import pytest
from fabricate import bvh_text, performance

from rnktm_bench import InputError, download
from rnktm_bench._support import downloads as transfer
from rnktm_bench.generators.mocap import cmu
from rnktm_bench.generators.mocap.sources import find_source
from rnktm_bench.loaders import NUCLA
from rnktm_bench.loaders import download as downloads

CONTENT = np.random.default_rng(0).bytes(300_000)
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, content = self.server, self.server.files.get(self.path[1:])
        if content is None or len(server.starts) >= server.most_requests:
            return self.send_error(404 if content is None else 503)
        tag = f'"{hashlib.sha256(content).hexdigest()}"'
        resumed = server.has_ranges and self.headers["If-Range"] == tag
        start = int(self.headers["Range"][6:-1]) if resumed else 0
        server.starts.append(start)
        self.send_response(206 if resumed else 200)
        self.send_header("ETag", tag)
        self.send_header("Content-Type", "text/html" if content[:1] == b"<" else "application/zip")
        self.send_header("Content-Length", len(content) - start)
        if server.encoding:
            self.send_header("Content-Encoding", server.encoding)
        if resumed:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        self.end_headers()
        self.wfile.write(content[start:][: server.drops_after])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.starts, server.url = (
            {"f": CONTENT},
            [],
            f"http://127.0.0.1:{server.server_port}",
        )
        server.drops_after, server.most_requests, server.has_ranges = None, 100, True
        server.encoding = None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def tgz(files, link=None):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        if link:
            member = tarfile.TarInfo("link")
            member.type, member.linkname = tarfile.SYMTYPE, link
            tar.addfile(member)
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return content.getvalue()


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def test_a_dropped_connection_is_picked_up_where_it_stopped(server, tmp_path):
    server.drops_after = 2 * 65536
    transfer.fetch(f"{server.url}/f", tmp_path / "f", CHECKSUM)
    assert server.starts == [0, 2 * 65536, 4 * 65536]
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [CONTENT]


@pytest.mark.parametrize(
    ("content", "has_ranges", "start"),
    [(CONTENT, True, 65536), (CONTENT[::-1], True, 0), (CONTENT, False, 0)],
    ids=["same", "changed", "no ranges"],
)
def test_a_later_run_resumes_only_the_same_file(server, tmp_path, content, has_ranges, start):
    server.drops_after, server.most_requests = 65536, 1
    with pytest.raises(InputError, match=r"HTTP 503.*run this again"):
        transfer.fetch(f"{server.url}/f", tmp_path / "f")
    assert not (tmp_path / "f").exists()
    server.drops_after, server.most_requests = None, 2
    server.files["f"], server.has_ranges = content, has_ranges
    transfer.fetch(f"{server.url}/f", tmp_path / "f")
    assert (server.starts, (tmp_path / "f").read_bytes()) == ([0, start], content)


@pytest.mark.parametrize("drops_after", [None, 2 * 65536])
def test_a_tgz_that_is_served_as_gzip_encoded_arrives_as_stored(server, tmp_path, drops_after):
    server.files["a.tgz"], server.encoding = tgz({"f": CONTENT}), "gzip"
    server.drops_after = drops_after
    transfer.fetch(f"{server.url}/a.tgz", tmp_path / "a.tgz")
    assert (tmp_path / "a.tgz").read_bytes() == server.files["a.tgz"]


def test_a_zip_that_is_compressed_on_the_way_arrives_as_stored(server, tmp_path):
    stored = zipped({"f": CONTENT})
    server.files["a.zip"], server.encoding = gzip.compress(stored), "gzip"
    transfer.fetch(f"{server.url}/a.zip", tmp_path / "a.zip")
    assert (tmp_path / "a.zip").read_bytes() == stored


def test_a_wrong_download_leaves_nothing(server, tmp_path):
    server.files["page"] = b"<html>Sign in</html>"
    for name, message in (("f", "SHA-256"), ("absent", "HTTP 404"), ("page", "a web page")):
        with pytest.raises(InputError, match=message):
            transfer.fetch(f"{server.url}/{name}", tmp_path / "f", "0" * 64)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tgz", tgz({"../outside": b"x"}), "not safe"),
        ("a.tgz", tgz({"link/outside": b"x"}, link=".."), "not safe"),
        ("a.tgz", tgz({"a": CONTENT})[:-5], "damaged"),
        ("a.tgz", tgz({"a": CONTENT})[:-8] + b"flip" + tgz({"a": CONTENT})[-4:], "damaged"),
        ("a.tgz", tgz({"a": bytes(10**6)}), "100 times its size"),
        ("a.zip", zipped({"a": bytes(10**6)}), "100 times its size"),
        ("a.zip", CONTENT, "damaged"),
    ],
    ids=range(7),
)
def test_a_bad_archive_unpacks_nothing(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(transfer, "_FREE_EXPANSION_BYTES", 0)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        transfer.unpack(tmp_path / name, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_zip_stays_inside_its_folder(tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"../outside": b"x"}))
    transfer.unpack(tmp_path / "a.zip", tmp_path / "out")
    assert list(tmp_path.rglob("outside")) == [tmp_path / "out/outside"]


def test_nucla_is_joined_from_its_pieces_and_then_loads(server, home, cli):
    whole = tgz({"multiview_action/view_1/a01_s01_e00/frame_1_tc_1_rgb.jpg": CONTENT})
    size = len(whole) // 16 + 1
    for n, letter in enumerate(ascii_lowercase[:16]):
        server.files[f"multiview_action.tgz.part-a{letter}"] = whole[n * size :][:size]
    command = ("datasets", "download", "nucla", "--variant", "frames", "--mirror", server.url)
    server.most_requests = 10
    assert cli(*command)[0] == 1
    server.most_requests = 16
    assert (cli(*command)[0], cli(*command)[0]) == (0, 0)
    assert [clip.id for clip in NUCLA().clips] == ["a01_s01_e00_v01"]
    assert [path.name for path in (home / "datasets/nucla").glob("[!.]*")] == ["multiview_action"]


def test_a_loader_downloads_only_when_asked_and_only_what_is_absent(server, tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "_address", lambda url, mirror: f"{server.url}/all_sqe.zip")
    clip = json.dumps({"skeletons": np.ones((2, 20, 3)).tolist()})
    server.files["all_sqe.zip"] = zipped({"all_sqe/a01_s01_e00_v01.json": clip})
    with pytest.raises(InputError, match="datasets download nucla"):
        NUCLA(tmp_path / "a", output="skeleton")
    assert NUCLA(tmp_path / "a", output="skeleton", download=True)[0][0].shape == (2, 20, 3)
    shutil.copytree(tmp_path / "a/all_sqe", tmp_path / "b/mine")
    assert len(NUCLA(tmp_path / "b", output="skeleton", download=True)) == len(server.starts) == 1


def test_an_archive_that_the_user_saved_is_unpacked_and_kept(server, tmp_path):
    (tmp_path / "ucf_sports_actions.zip").write_bytes(zipped({"ucf action/Lifting/001/a.avi": b""}))
    download("ucf-sports", tmp_path, mirror=server.url)
    assert (tmp_path / "ucf_sports_actions/ucf action/Lifting/001/a.avi").exists()
    assert (tmp_path / "ucf_sports_actions.zip").exists()


def test_cmu_becomes_the_default_source_once_its_checksum_matches(server, home, monkeypatch):
    archive = server.files["allasfamc.zip"] = zipped({"kick.bvh": bvh_text(performance())})
    with pytest.raises(InputError, match="SHA-256"):
        download("cmu", mirror=server.url)
    assert find_source().kind == "built-in"
    monkeypatch.setattr(cmu, "SHA256", hashlib.sha256(archive).hexdigest())
    download("cmu", mirror=server.url)
    source = find_source()
    assert (source.kind, [take.id for take in source.takes]) == ("cmu", ["kick"])


def test_a_restricted_dataset_says_where_to_apply(home, refused):
    line = refused("datasets", "download", "ntu120")
    assert "apply at https://rose1.ntu.edu.sg/" in line
    assert "nturgb+d_rgb/S001C001P001R001A001_rgb.avi" in line

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pingfield import studies
from pingfield.errors import InputError, PingfieldError
from pingfield.figures import style
from pingfield.io import measured
from pingfield.studies.measured.mfp_elba import elba

CONTENT = b"a recording"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        if self.server.content is not None:  # Otherwise hang up.
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.server.content)


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A server on loopback in place of the real address, and an empty cache."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.content = 0, CONTENT
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("PINGFIELD_DATA", raising=False)
        monkeypatch.setattr(measured, "cache_folder", lambda: tmp_path / "pingfield")
        monkeypatch.setattr(measured, "ELBA_URL", f"http://127.0.0.1:{server.server_port}/elba")
        monkeypatch.setattr(measured, "ELBA_SHA256", hashlib.sha256(CONTENT).hexdigest())
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_downloads_once(server):
    assert measured.elba_at_hand() is None
    assert server.requests == 0
    assert measured.fetch_elba().read_bytes() == CONTENT
    assert measured.fetch_elba() == measured.elba_at_hand()
    assert server.requests == 1


@pytest.mark.parametrize(("content", "cause"), [(b"other", "checksum"), (None, "Connection")])
def test_a_failed_download_says_why_and_leaves_nothing(server, tmp_path, content, cause):
    server.content = content
    with pytest.raises(PingfieldError, match=f"cannot download .*{cause}.*PINGFIELD_DATA"):
        measured.fetch_elba()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_data_folder_rules_out_the_download(server, monkeypatch, tmp_path):
    monkeypatch.setenv("PINGFIELD_DATA", str(tmp_path))
    with pytest.raises(InputError, match="unset PINGFIELD_DATA"):
        measured.fetch_elba()
    assert server.requests == 0


def test_the_checksum_is_that_of_the_recording(shared):
    content = (shared / "measured/elbard.in").read_bytes()
    assert hashlib.sha256(content).hexdigest() == measured.ELBA_SHA256


def test_elba_is_found(shared, tmp_path):
    experiment = studies.load("mfp_elba")
    result = experiment.run(experiment.model(), 1)
    best = result.isel(peak=0)
    assert result.fits
    assert (best.range_low_m < result.saga_range_m).all()
    assert (result.saga_range_m < best.range_high_m).all()
    assert (abs(best.depth_m - result.saga_depth_m) < 1).all()
    # An independent Bartlett processor has the peak of the surveyed ocean at 5520 m and 76 m.
    # It does not whiten, which moves the peak a little.
    assert result.fixed_range_m == pytest.approx(5520, rel=0.01)
    assert result.fixed_depth_low_m < 76 < result.fixed_depth_high_m
    assert result.fixed_tone_bartlett.mean() == pytest.approx(0.79, abs=0.01)
    style.save(elba.draw(result), tmp_path / "elba.png")


def test_yellow_shark_needs_its_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("PINGFIELD_DATA", str(tmp_path))
    experiment = studies.load("mfp_yellow_shark")
    assert not experiment.obtainable
    with pytest.raises(InputError, match="PINGFIELD_DATA"):
        experiment.run(experiment.model(), 1)

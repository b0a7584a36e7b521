import av
import numpy as np
import pytest
from fabricate import moving_patch, write_video

from rnktm_bench.data.cache import tracks_of
from rnktm_bench.tracking.profile import RECOGNITION, VideoProfile
from rnktm_bench.video.decode import Video


def circling(seconds):
    """Half a turn a second: 7.5 degrees in each step at 24 fps."""
    return 0.15 * np.cos(np.pi * seconds), 0.15 * np.sin(np.pi * seconds)


def turn_per_step(tracks):
    steps = np.diff(tracks.points, axis=1) @ [1, 1j]
    return np.degrees(np.median(np.angle(steps[:, 8:] / steps[:, :-8]))) / 8


@pytest.mark.parametrize(("fps", "height"), [(12, 96), (24, 48), (30, 96), (60, 96), (25, 720)])
def test_recognition_tracks_do_not_depend_on_rate_or_size(tmp_path, fps, height):
    frames = moving_patch(circling, np.arange(int(1.2 * fps)) / fps, height, height * 4 // 3)
    tracks = RECOGNITION.tracks(write_video(tmp_path / "v.avi", frames, fps))
    assert tracks.points.shape[1:] == (16, 2)
    assert turn_per_step(tracks) == pytest.approx(7.5, rel=0.03)
    assert tracks.points[..., 1].max() < np.clip(height, 96, 240) < 2 * tracks.points[..., 1].max()


def test_a_variable_rate_is_resampled_by_timestamp(tmp_path):
    times = np.r_[np.arange(0, 1, 0.1), np.arange(1, 2, 0.02)]
    frames = [np.full((32, 32), round(100 * time), np.uint8) for time in times]
    video = Video.open(write_video(tmp_path / "v.mov", frames, times=times))
    assert [frame[0, 0] for frame in video.grey_frames(10)] == [*range(0, 200, 10), 198]


@pytest.mark.parametrize("name", ["v.avi", "v.mp4", "v.mkv", "v.h264"])
def test_reordered_frames_are_neither_doubled_nor_dropped(tmp_path, name):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"bf": "3", "b_strategy": "0"})
        stream.codec_context.height = stream.codec_context.width = 64
        for left in range(40):
            pixels = np.zeros((64, 64), np.uint8)
            pixels[:, left : left + 8] = 255
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        container.mux(stream.encode())
    frames = Video.open(tmp_path / name).grey_frames(25)
    assert [(frame[30] > 128).argmax() for frame in frames] == list(range(40))


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("v.mp4", "libx264", {"g": "25"}),
        ("v.mp4", "libx264", {"x264-params": "open-gop=1:keyint=25:b-adapt=0"}),
        ("v.mp4", "libx264", {"x264-params": "intra-refresh=1:keyint=25"}),
        ("v.mp4", "libx265", {"g": "25", "x265-params": "log-level=0"}),
        ("v.ts", "libx264", {"g": "25"}),
        ("v.webm", "libvpx", {"g": "25"}),
        ("v.mpg", "mpeg2video", {"bf": "2"}),
        ("v.avi", "mpeg4", {}),
        ("v.avi", "mpeg4", {"bf": "2"}),
        ("v.h264", "libx264", {"g": "25"}),
    ],
)
def test_seeking_gives_the_pixels_of_decoding_everything(tmp_path, name, codec, options):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 25, options)
        stream.codec_context.height, stream.codec_context.width = 96, 128
        for pixels in moving_patch(circling, np.arange(120) / 31):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "gray")))
        container.mux(stream.encode())
    with av.open(tmp_path / name) as container:
        everything = np.array([frame.to_ndarray(format="rgb24") for frame in container.decode()])
    video, rng = Video.open(tmp_path / name), np.random.default_rng(0)
    np.testing.assert_allclose(video.times(), np.arange(120) / 25)
    for numbers in [[119, 0], [24, 25], *(rng.integers(120, size=n) for n in (1, 1, 2, 3, 5, 16))]:
        np.testing.assert_array_equal(video.read(numbers), everything[numbers])


def test_the_cache_is_keyed_by_content_and_settings(home, tmp_path, monkeypatch):
    computed, compute = [], VideoProfile.tracks
    monkeypatch.setattr(VideoProfile, "tracks", lambda *a: computed.append(a) or compute(*a))

    def video(name, direction):
        frames = moving_patch(circling, direction * np.arange(20) / 24)
        return Video(write_video(tmp_path / name, frames))

    first = tracks_of(video("a.avi", 1))
    renamed = tracks_of(video("b.avi", 1))
    np.testing.assert_array_equal(renamed.points, first.points)
    assert len(computed) == 1
    rewritten = tracks_of(video("a.avi", -1))
    assert turn_per_step(rewritten) < 0 < turn_per_step(first)
    tracks_of(Video(tmp_path / "a.avi"), RECOGNITION.model_copy(update={"gamma": 1.0}))
    assert len(computed) == 3

    for entry in home.rglob("*.safetensors"):
        entry.write_bytes(entry.read_bytes()[:100])
    np.testing.assert_array_equal(tracks_of(Video(tmp_path / "b.avi")).points, first.points)

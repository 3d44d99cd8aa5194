import _thread
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

import reprocs

ROOT = Path(__file__).parents[2]
PLAZA = ROOT / "sample_videos/plaza.mp4"


def read(video):
    source = cv2.VideoCapture(str(video))
    while (frame := source.read()[1]) is not None:
        yield frame


@pytest.fixture(scope="module")
def pictures():
    return list(read(PLAZA))


def f_measure(masks, frames):
    truth = np.array([labels[..., 0] for labels in read(PLAZA.with_suffix(".truth.mkv"))])[frames]
    found, moving = np.array(masks)[frames] > 0, truth == 255
    hits = np.count_nonzero(found & moving)
    return 2 * hits / (hits + np.count_nonzero(found & (truth <= 50)) + np.count_nonzero(moving))


def test_apply_gives_masks_while_it_trains_and_after(pictures):
    separator = reprocs.Separator(train=200)
    assert separator.background is None
    masks = [separator.apply(picture) for picture in pictures]
    assert masks[0].shape == pictures[0].shape[:2] and masks[0].dtype == np.uint8
    assert np.unique(masks).tolist() == [0, 255]
    assert f_measure(masks, np.s_[200:]) > 0.9 and f_measure(masks, np.s_[40:200]) > 0.8
    error = (separator.background.astype(int) - pictures[-1])[masks[-1] == 0]
    assert np.median(abs(error)) <= 3 and abs(np.median(error, axis=0)).max() <= 1


@pytest.mark.parametrize(
    "view",
    [
        np.asfortranarray,
        lambda it: it[::-1, ::-2, ::-1],
        lambda it: it[3:204, 5:310],
        lambda it: it[..., 1],
        lambda it: it[..., 1].T,
        lambda it: np.broadcast_to(it[..., :1], it.shape),
    ],
)
def test_any_strides_give_what_a_copy_gives(pictures, view):
    strided, packed = reprocs.Separator(train=10), reprocs.Separator(train=10)
    for frame in map(view, pictures[::10]):
        mask = strided.apply(frame)
        assert np.array_equal(mask, packed.apply(frame.copy(order="C")))
    assert mask.any() and strided.background.shape == frame.shape
    assert np.median(abs(strided.background.astype(int) - frame)) <= 4


@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 3), (7, 1, 1), (33, 17, 3)])
def test_tiny_frames_get_masks(shape):
    separator, rng = reprocs.Separator(train=3), np.random.default_rng(0)
    for _ in range(8):
        assert separator.apply(rng.integers(256, size=shape, dtype=np.uint8)).shape == shape[:2]


@pytest.mark.parametrize(
    ("frame", "kind", "words"),
    [
        (None, TypeError, "NoneType"),
        (np.zeros((9, 9, 3)), TypeError, "float64"),
        (np.zeros(9, np.uint8), ValueError, "height x width"),
        (np.zeros((3, 9, 9), np.uint8), ValueError, "1 or 3 channels"),
        (np.zeros((0, 9, 3), np.uint8), ValueError, "no pixels"),
        (np.broadcast_to(np.uint8(0), (20000, 20000)), ValueError, "16384"),
    ],
)
def test_a_wrong_frame_is_named_and_does_no_harm(frame, kind, words):
    separator = reprocs.Separator()
    with pytest.raises(kind, match=words):
        separator.apply(frame)
    separator.apply(np.zeros((40, 60), np.uint8))
    with pytest.raises(ValueError, match=r"\(40, 61, 1\).*\(40, 60, 1\)"):
        separator.apply(np.zeros((40, 61), np.uint8))


@pytest.mark.parametrize(
    ("settings", "kind", "words"),
    [
        ({"trian": 5}, ValueError, "trian"),
        ({"sensitivity": 2}, ValueError, "sensitivity is 2"),
        ({"rank": object()}, TypeError, "rank"),
        ({"train": "all"}, ValueError, "live stream"),
        ({"preset": "fast"}, ValueError, "preset"),
        ({"model": Path("absent.npz")}, FileNotFoundError, "absent.npz"),
    ],
)
def test_a_wrong_setting_is_named(settings, kind, words):
    with pytest.raises(kind, match=words):
        reprocs.Separator(**settings)


def test_frames_are_what_separate_writes(pictures, tmp_path):
    settings = {"start": 101, "end": np.int64(260), "train": "4s", "ignore": np.array([0, 0, 0.25, 1]), "roi": None}
    report = reprocs.separate(PLAZA, out=tmp_path, outputs=("masks", "tracks"), preset="fastest", **settings)
    assert report["frames"] == 160 and (tmp_path / "tracks.csv").exists()
    frames = list(reprocs.frames(PLAZA, config=tmp_path / "run.toml"))
    assert [frame.number for frame in frames] == list(range(101, 261)) and frames[0].time == pytest.approx(4)
    for frame in frames:
        assert np.array_equal(frame.mask, cv2.imread(str(tmp_path / f"masks/{frame.number:06}.png"), 0))
        assert not frame.mask[:, : frame.mask.shape[1] // 4].any()
    assert np.abs(frame.picture.astype(int) - pictures[259]).mean() < 2.5
    change = np.abs(frame.picture.astype(int) - frame.background).max(2)
    assert np.median(change[frame.mask == 0]) < 6 and np.median(change[frame.mask > 0]) > 20
    with pytest.raises(OSError, match="`overwrite`"):
        reprocs.separate(PLAZA, tmp_path)


@pytest.mark.parametrize("size", [(150, 101), (151, 100), (154, 100), (158, 100)])
def test_pictures_are_right_up_to_their_edges(size, tmp_path):
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.full((size[1], size[0], 3), (40, 120, 200), np.uint8))
    for frame in reprocs.frames(tmp_path):
        assert np.abs(np.array([frame.picture, frame.background], int) - (40, 120, 200)).max() <= 4


def test_a_missing_video_raises_and_a_damaged_one_warns(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.mp4"):
        reprocs.frames(tmp_path / "absent.mp4")
    with pytest.raises(OSError, match="`train` asks for 9000"):
        next(reprocs.frames(PLAZA, train=9000))
    subprocess.run(["ffmpeg", "-v", "error", "-i", PLAZA, "-c", "copy", tmp_path / "cut.mkv"], check=True)
    os.truncate(tmp_path / "cut.mkv", PLAZA.stat().st_size * 2 // 3)
    with pytest.warns(RuntimeWarning, match="could be read"):
        assert sum(1 for _ in reprocs.frames(tmp_path / "cut.mkv", train=20)) > 20


def test_decompose_finds_outliers_and_fills_what_is_masked():
    rng = np.random.default_rng(0)
    low = rng.normal(size=(150, 3)) @ rng.normal(size=(3, 400))
    sparse = 5.0 * (rng.random(low.shape) < 0.02) * (np.arange(400) >= 100)
    for turn, by_rows in [(np.asarray, False), (np.transpose, True)]:
        found = reprocs.decompose(turn(low + sparse), train=100, time_in_rows=by_rows)
        assert np.allclose(found, [turn(low), turn(sparse)], atol=1e-6)
    masked = np.ma.array(low + sparse, np.float32, mask=sparse > 0)
    assert np.allclose(reprocs.decompose(masked, train=100), [low, 0 * sparse], atol=1e-3)
    for matrix, kind, words in [
        (low[0], ValueError, "two axes"),
        (low * 1j, TypeError, "complex"),
        (low[:0], ValueError, "empty"),
        (low[:, :50], ValueError, "only 50 columns"),
    ]:
        with pytest.raises(kind, match=words):
            reprocs.decompose(matrix, train=100)


@pytest.mark.parametrize("call", [reprocs.separate, lambda video, _: next(reprocs.frames(video))])
def test_other_threads_run_and_ctrl_c_ends_a_wait(call, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "pipe", "r+b", buffering=0), pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, _thread.interrupt_main).start()
        call(tmp_path / "pipe", tmp_path / "out")


def test_the_stubs_fit_the_module(tmp_path):
    (tmp_path / "allowed.txt").write_text("reprocs.reprocs")
    command = [sys.executable, "-m", "mypy.stubtest", "reprocs", "--allowlist", "allowed.txt"]
    subprocess.run(command, check=True, cwd=tmp_path)


def test_the_manual_works(tmp_path):
    (tmp_path / "sample_videos").symlink_to(ROOT / "sample_videos")
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], check=True, cwd=tmp_path)
    assert (tmp_path / "results/tracks.csv").exists()

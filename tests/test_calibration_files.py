"""A camera file in any dialect gives the same camera, or a message that names the cause."""

import json

import cv2
import numpy as np
import pytest

from mottrack import InputError, read_calibration

K, D = [900.0, 0, 640, 0, 910, 360, 0, 0, 1], [-0.35, 0.12, 0.001, -0.002, 0.03]
RIG = "radar_to_camera: [[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0]]\n"
ECHO = "header:\n  frame_id: a\nheight: 720\nwidth: 1280\ndistortion_model: plumb_bob\n"
ECHO += f"D: {D}\nK: {K}\nR: {K}\nP: {[0] * 12}\nroi:\n  height: 0\n  width: 0\n---\n"


def storage(suffix, distortion=D):
    file = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    file.write("image_width", 1280)
    file.write("image_height", 720)
    file.write("cameraMatrix", np.reshape(K, (3, 3)))
    file.write("distCoeffs", np.array([distortion], float))
    return file.releaseAndGetString()


DIALECTS = {
    **{key: f"camera_matrix: {K}\n{key}: [{D}]\n" for key in ("dist", "dist_coeff", "Distortion Coeffs", "D", "kc")},
    **{suffix: storage(suffix) for suffix in (".yaml", ".xml", ".json")},
    "14 numbers": storage(".yaml", D + [0] * 9),
    "topic echo": ECHO * 2,
    "ROS 2": f"k: {K}\nd: array('d', {D})\n",
    "a script's JSON": json.dumps({"mtx": np.reshape(K, (3, 3)).tolist(), "dist": [D], "ret": 0.2}),
    "named": f"camera_matrix: {K}\ndistortion: {dict(zip(('k1', 'k2', 'p1', 'p2', 'k3'), D, strict=True))}\n",
    "Kalibr": f"cam0:\n  camera_model: pinhole\n  intrinsics: [900, 910, 640, 360]\n  distortion_coeffs: {D}\n",
    "a key each": "%YAML:1.0\n"
    + "".join(
        f"Camera.{key}: {value}\n"
        for key, value in zip(
            ["fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3"], [900, 910, 640, 360, *D], strict=True
        )
    ),
}


def read(folder, text):
    (folder / "rig.yaml").write_text(RIG)
    (folder / "camera").write_text(text)
    return read_calibration(folder / "rig.yaml", folder / "camera")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_keeps_its_distortion(tmp_path, dialect):
    camera = read(tmp_path, DIALECTS[dialect])
    assert [*camera.camera_matrix.ravel(), *camera.lens] == pytest.approx([*K, *D, 0, 0, 0])


def test_arrays_from_a_script_and_a_dialect_within_our_own_file(tmp_path):
    np.savez(tmp_path / "camera.npz", mtx=np.reshape(K, (3, 3)), dist=[D], rvecs=np.zeros((4, 3)))
    for camera in ("camera: camera.npz\n", DIALECTS["dist_coeff"]):
        (tmp_path / "rig.yaml").write_text(RIG + camera)
        assert read_calibration(tmp_path / "rig.yaml").distortion == pytest.approx(D)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"k: {K}\nverzeichnung: {D}\n", "verzeichnung may be the distortion"),
        (f"k: {K}\nd: {D}\ndist: {D[::-1]}\n", "has both d and dist"),
        (storage(".yaml", D + [0.1] * 9), "thin prism"),
        (ECHO.replace("plumb_bob", "equidistant"), "equidistant"),
    ],
)
def test_what_cannot_be_followed_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)

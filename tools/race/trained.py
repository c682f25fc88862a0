"""Finds trained models to race."""

import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared/models"
FROM_MEDIAPIPE = {
    "face-detection-f32": "face_detection/face_detection_short_range",
    "face-landmark-f32": "face_landmark/face_landmark",
    "hand-landmark-f32": "hand_landmark/hand_landmark_lite",
    "palm-detection-f32": "palm_detection/palm_detection_lite",
    "pose-landmark-f32": "pose_landmark/pose_landmark_full",
}
ONLY_SHARED = [
    "mobilenet-v2-s8",
    "mobilenet-v2-torch-s8",
    "mobilenet-v1-small-u8",
    "visual-wake-words-s8",
    "keyword-spotting-s8",
    "visual-wake-words-f32",
]


def unpack_mediapipe(folder: Path) -> None:
    """The wheel is only unpacked, so the one for x86-64 and Python 3.11 serves on any machine."""
    wanted = "mediapipe==0.10.14 --only-binary=:all: --platform=manylinux2014_x86_64 --python-version=3.11"
    download = f"-m pip download --quiet --no-deps --retries=1 {wanted} --dest".split()
    subprocess.run([sys.executable, *download, folder], check=True, timeout=90, stdout=sys.stderr)
    with zipfile.ZipFile(next(folder.glob("mediapipe-*.whl"))) as wheel:
        for name, member in FROM_MEDIAPIPE.items():
            (folder / f"{name}.tflite").write_bytes(wheel.read(f"mediapipe/modules/{member}.tflite"))


def trained_models() -> list[Path]:
    """Says what cannot be had, and returns the rest."""
    folder, found = ROOT / "build/models", []
    for name in [*ONLY_SHARED, *FROM_MEDIAPIPE]:
        found += [p for p in (SHARED / name / "model.tflite", folder / f"{name}.tflite") if p.is_file()][:1]
    if not SHARED.is_dir():
        print("Leaving out the quantized models: ../shared/models is absent.", file=sys.stderr)
    if set(FROM_MEDIAPIPE) <= set(map(name_of, found)):
        return found
    try:
        unpack_mediapipe(folder)
    except (subprocess.SubprocessError, OSError, zipfile.BadZipFile) as error:
        print(
            f"Leaving out MediaPipe's models: its wheel cannot be had ({type(error).__name__}).",
            file=sys.stderr,
        )
        return found
    return found + [folder / f"{name}.tflite" for name in FROM_MEDIAPIPE if name not in map(name_of, found)]


def name_of(path: Path) -> str:
    return path.absolute().parent.name if path.stem == "model" else path.stem

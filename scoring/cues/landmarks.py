"""Face detection and tracking with Google's MediaPipe models, run by OpenCV."""

from collections.abc import Iterable, Iterator
from math import atan2, ceil, cos, sin
from typing import Any, NamedTuple

import cv2
import numpy as np

import resources
from scoring.cues.media import RgbImage
from scoring.cues.tracks import FloatArray, Landmarks

MODEL_DIRECTORY = resources.RESOURCE_DIRECTORY / "models"
SEARCH_INTERVAL_SECONDS = 2.0
"""The interval between tiled searches while no face is detected."""
_DETECTOR_SIDE, _MESH_SIDE = 128, 192
_FACE_CROP_SCALE = 1.5
_MIN_TILE_SIDE = 160

# The indexes in the 468-point mesh that correspond to the standard 68 landmarks.
# fmt: off
_STANDARD_POINTS = [
    127, 234, 93, 132, 58, 136, 150, 176, 152, 400, 379, 365, 288, 361, 323, 454, 356,  # jaw
    70, 63, 105, 66, 107, 336, 296, 334, 293, 300,  # brows
    168, 197, 5, 4, 75, 97, 2, 326, 305,  # nose
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,  # eyes
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181,  # outer edge of the lips
    78, 82, 13, 312, 308, 317, 14, 87,  # inner edge
]
# fmt: on
_EYE_CORNERS = [33, 263]

# The detector has 896 anchors: two per cell of a fine grid, and six per cell of a coarse one.
_ANCHORS = np.concatenate(
    [
        np.repeat((np.mgrid[:size, :size][::-1].reshape(2, -1).T + 0.5) / size, repeats, axis=0)
        for size, repeats in ((16, 2), (8, 6))
    ]
)


class SquareRegion(NamedTuple):
    """A square image region, in pixels, rotated by `angle` radians about its center."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def to_affine_matrix(self, size: int) -> FloatArray:
        """Return the affine map from a crop of `size` by `size` pixels to the image."""
        c, s = (function(self.angle) * self.side / size for function in (cos, sin))
        half = size / 2
        return np.array([[c, -s, self.x - (c - s) * half], [s, c, self.y - (s + c) * half]])


def track_face(frames: Iterable[tuple[float, RgbImage]]) -> Landmarks:
    """Track one face through `frames`: initially the largest, and after a gap the one nearby."""
    tracker = _FaceTracker()
    times, is_detected, shapes = [], [], []
    for timestamp, image in frames:
        mesh = tracker.find_mesh(timestamp, image)
        times.append(timestamp)
        is_detected.append(mesh is not None)
        if mesh is not None:
            shapes.append(mesh[_STANDARD_POINTS].astype(np.float32))
    return Landmarks(
        np.array(times), np.array(is_detected, bool), np.array(shapes).reshape(-1, 68, 3)
    )


class _FaceTracker:
    def __init__(self) -> None:
        # The networks are so small that multithreading slows them.
        cv2.setNumThreads(1)
        self._detector = _load_network("face_detection_short_range.tflite")
        self._mesh_network = _load_network("face_landmark.tflite")
        self._last_region: SquareRegion | None = None
        self._is_tracking = False
        self._last_search_time = -np.inf

    def find_mesh(self, timestamp: float, image: RgbImage) -> FloatArray | None:
        mesh = (
            self._fit_mesh(image, self._last_region)
            if self._is_tracking and self._last_region
            else None
        )
        if mesh is None:
            mesh = self._search_face(timestamp, image)
        self._is_tracking = mesh is not None
        if mesh is not None:
            self._last_region = _compute_face_region(mesh)
        return mesh

    def _search_face(self, timestamp: float, image: RgbImage) -> FloatArray | None:
        for tiles in self._iter_search_regions(timestamp, *image.shape[:2]):
            faces = [face for tile in tiles for face in self._detect_faces(image, tile)]
            for face in sorted(faces, key=lambda face: -face.side)[:3]:
                # Fit again with the crop that later frames use, so the track starts without a jump.
                if (initial_mesh := self._fit_mesh(image, face)) is not None and (
                    mesh := self._fit_mesh(image, _compute_face_region(initial_mesh))
                ) is not None:
                    return mesh
        return None

    def _iter_search_regions(
        self, timestamp: float, height: int, width: int
    ) -> Iterator[list[SquareRegion]]:
        """Yield groups of regions to search.

        Small faces need tiles, as the detector misses them.
        """
        if self._last_region:
            yield [self._last_region._replace(side=2 * self._last_region.side, angle=0.0)]
        yield [SquareRegion(width / 2, height / 2, max(width, height))]
        if timestamp - self._last_search_time >= SEARCH_INTERVAL_SECONDS:
            self._last_search_time = timestamp
            for divisor in (2, 4):
                if (side := max(width, height) / divisor) >= _MIN_TILE_SIDE:
                    yield [
                        SquareRegion(x, y, side)
                        for x in _compute_tile_centers(width, side)
                        for y in _compute_tile_centers(height, side)
                    ]

    def _detect_faces(self, image: RgbImage, tile: SquareRegion) -> list[SquareRegion]:
        crop = _crop_region(image, tile, _DETECTOR_SIDE, cv2.BORDER_CONSTANT)
        self._detector.setInput(crop * 2 - 1)
        boxes, logits = self._detector.forward(["regressors", "classificators"])
        faces: list[SquareRegion] = []
        logits = logits.ravel()
        for index in sorted(np.flatnonzero(logits > 0), key=lambda index: -logits[index]):
            box = boxes[0, index] / _DETECTOR_SIDE
            x, y = (box[:2] + _ANCHORS[index] - 0.5) * tile.side + (tile.x, tile.y)
            side = float(box[2:4].max()) * tile.side
            if side > 0 and all(np.hypot(x - face.x, y - face.y) > side / 2 for face in faces):
                faces.append(
                    SquareRegion(
                        x, y, side * _FACE_CROP_SCALE, _compute_roll_angle(box[4:6], box[6:8])
                    )
                )
        return faces

    def _fit_mesh(self, image: RgbImage, region: SquareRegion) -> FloatArray | None:
        self._mesh_network.setInput(_crop_region(image, region, _MESH_SIDE, cv2.BORDER_REPLICATE))
        points, logit = self._mesh_network.forward(["conv2d_21", "conv2d_31"])
        if logit.item() <= 0:
            return None
        points = points.reshape(-1, 3)
        transform = region.to_affine_matrix(_MESH_SIDE)
        image_points = points[:, :2] @ transform[:, :2].T + transform[:, 2]
        return np.column_stack([image_points, points[:, 2] * region.side / _MESH_SIDE])


def _load_network(name: str) -> Any:
    # Load from bytes, because OpenCV cannot open every path that Windows allows.
    return cv2.dnn.readNetFromTFLite(np.frombuffer((MODEL_DIRECTORY / name).read_bytes(), np.uint8))


def _crop_region(image: RgbImage, region: SquareRegion, size: int, border: int) -> FloatArray:
    """Return `region` as network input: color planes with values from 0 to 1."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(
        image, region.to_affine_matrix(size), (size, size), flags=flags, borderMode=border
    )
    return np.ascontiguousarray(crop.transpose(2, 0, 1)[None], np.float32) / np.float32(255)


def _compute_face_region(mesh: FloatArray) -> SquareRegion:
    low, high = mesh[:, :2].min(axis=0), mesh[:, :2].max(axis=0)
    x, y = (low + high) / 2
    return SquareRegion(
        x, y, float((high - low).max()) * _FACE_CROP_SCALE, _compute_roll_angle(*mesh[_EYE_CORNERS])
    )


def _compute_roll_angle(eye: FloatArray, other_eye: FloatArray) -> float:
    return atan2(other_eye[1] - eye[1], other_eye[0] - eye[0])


def _compute_tile_centers(length: int, side: float) -> list[float]:
    """Return tile centers along `length`, overlapping by a third so one tile holds a whole face."""
    if length <= side:
        return [length / 2]
    tile_count = ceil((length - side) / (side * 2 / 3)) + 1
    return list(np.linspace(side / 2, length - side / 2, tile_count).tolist())

"""Streams audio samples and video frames from a recording, using FFmpeg's libraries."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, override

import av
import numpy as np
from numpy.typing import NDArray

from scoring.common.errors import InputError
from scoring.common.progress import Progress
from scoring.cues.tracks import FloatArray, validate_duration

RgbImage = NDArray[np.uint8]

SAMPLE_RATE = 16_000
MAX_FRAME_RATE = 36
"""Frames above this rate are dropped. A blink still spans several frames."""
MAX_FRAME_SIDE = 1920
MAX_PIXELS = 8192 * 4352
_MAX_AUDIO_GAP_SECONDS = 0.1

# Allow only self-contained formats: a playlist would make FFmpeg open the paths that it lists.
_DECODER_OPTIONS = {
    "format_whitelist": "aac,ac3,aiff,amr,asf,au,avi,caf,dss,dv,flac,flv,matroska,mov,mp3,mpeg,"
    "mpegts,mxf,ogg,w64,wav",
    "protocol_whitelist": "none",
}
# Before version 19, PyAV by default rejects a file whose tags are not UTF-8.
_METADATA_OPTIONS = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


class MediaReader:
    """A single-pass reader of a recording. Times are in seconds from the start of the file."""

    def __init__(self, container: Any, name: str) -> None:
        self._container = container
        self._name = name
        self._start_time = (container.start_time or 0) / av.time_base
        self.stated_seconds: float = (container.duration or 0) / av.time_base
        self.is_damaged = False
        validate_duration(name, self.stated_seconds)
        self._audio_stream = next(iter(container.streams.audio), None)
        cover_art_flag = av.stream.Disposition.attached_pic
        self._video_stream = next(
            (s for s in container.streams.video if not s.disposition & cover_art_flag), None
        )
        self.has_audio = self._audio_stream is not None
        self.has_video = self._video_stream is not None

    def iter_audio_blocks(self, progress: Progress) -> Iterator[FloatArray]:
        """Yield blocks of mono samples, filling gaps with silence to stay synchronized with
        video.
        """
        sample_count = 0
        resampler, audio_format = None, None
        for frame in self._decode_frames(self._audio_stream, progress):
            if audio_format != (
                audio_format := (frame.format.name, frame.layout.name, frame.sample_rate)
            ):
                resampler = av.AudioResampler("flt", "mono", SAMPLE_RATE)
            gap = self._get_frame_time(frame, 0.0) - sample_count / SAMPLE_RATE
            if gap > _MAX_AUDIO_GAP_SECONDS:
                for _ in range(round(gap * 100)):
                    sample_count += SAMPLE_RATE // 100
                    yield np.zeros(SAMPLE_RATE // 100, np.float32)
            frame.pts = None
            for block in _resample_frame(resampler, frame):
                sample_count += len(block)
                yield block
            validate_duration(self._name, sample_count / SAMPLE_RATE)
        if resampler is not None:
            yield from _resample_frame(resampler, None)

    def iter_video_frames(self, progress: Progress) -> Iterator[tuple[float, RgbImage]]:
        """Yield each frame's time and RGB image, upright and with square pixels."""
        stream: Any = self._video_stream
        stream.codec_context.thread_type = "AUTO"
        converter = av.video.reformatter.VideoReformatter()
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
        frame_interval = 1 / float(stream.guessed_rate or 25)
        previous_time = -np.inf
        for index, frame in enumerate(self._decode_frames(stream, progress)):
            time = self._get_frame_time(frame, index * frame_interval)
            if time - previous_time < 1 / MAX_FRAME_RATE:
                continue
            previous_time = time
            if frame.width * frame.height > MAX_PIXELS:
                raise InputError(f"{self._name} has pictures larger than the limit of 8K.")
            scale = min(1.0, MAX_FRAME_SIDE / max(frame.width * pixel_aspect, frame.height))
            width, height = (
                max(1, round(s * scale)) for s in (frame.width * pixel_aspect, frame.height)
            )
            image = converter.reformat(frame, width, height, "rgb24").to_ndarray()
            yield time, np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))

    def _get_frame_time(self, frame: Any, default: float) -> float:
        time = default if frame.time is None else float(frame.time) - self._start_time
        validate_duration(self._name, time)
        return time

    def _decode_frames(self, stream: Any, progress: Progress) -> Iterator[Any]:
        if stream.codec_context is None:
            raise InputError(f"{self._name} holds {stream.type} in a form that cannot be decoded.")
        for packet in self._container.demux(stream):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                self.is_damaged = True
                continue
            for frame in frames:
                progress(
                    min(
                        1.0,
                        max(0.0, self._get_frame_time(frame, 0.0) / (self.stated_seconds or 1e9)),
                    )
                )
                yield frame


def _resample_frame(resampler: Any, frame: Any) -> Iterator[FloatArray]:
    for block in resampler.resample(frame):
        yield block.to_ndarray()[0]


class _MediaFile(io.FileIO):
    @override
    def seek(self, offset: int, whence: int = 0, /) -> int:
        """Seek, returning -1 on failure.

        A damaged file causes invalid offsets, and PyAV would print a traceback for each.
        """
        try:
            return super().seek(offset, whence)
        except OSError:
            return -1


@contextmanager
def open_media(path: Path) -> Iterator[MediaReader]:
    """Open `path` for decoding. FFmpeg gets a file object, since it may parse a name as a URL."""
    try:
        with (
            _MediaFile(str(path)) as file,
            av.open(file, "r", options=_DECODER_OPTIONS, **_METADATA_OPTIONS) as container,
        ):
            yield MediaReader(container, path.name)
    except av.FFmpegError as error:
        raise InputError(
            f"{path.name} is damaged, or is not a kind of audio or video that Cutscore reads."
        ) from error
    except OSError as error:
        raise InputError(f"{path.name} cannot be read: {error.strerror}.") from error

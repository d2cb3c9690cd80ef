"""Cameras on loopback, over HTTP."""

import itertools
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def paced(fps):
    began = time.monotonic()
    for frame in itertools.count():
        time.sleep(max(0, began + frame / fps - time.monotonic()))
        yield frame


def street(left=None, scale=1, shift=0):
    """320x240 of texture, with a dark figure at `left`."""
    image = cv2.resize(np.random.default_rng(0).integers(120, 200, (24, 32, 3), np.uint8), (320, 240))
    if left is not None:
        cv2.rectangle(image, (round(left), 100), (round(left) + 24, 160), (20, 20, 90), -1)
    return cv2.resize(np.roll(image, shift, axis=1), None, fx=scale, fy=scale)


@contextmanager
def serving(answer):
    """Calls answer(path, output) for each request, and gives the server's address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError, av.FFmpegError):  # the client has left
                self.send_response(200)
                self.end_headers()
                answer(self.path, self.wfile)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def mjpeg(draw, fps=15, is_multipart=True):
    """draw(frame of this connection) gives a picture, or None to drop the connection."""

    def answer(path, output):
        for frame in paced(fps):
            if (image := draw(frame)) is None:
                return
            jpeg = cv2.imencode(".jpg", image)[1].tobytes()
            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
            output.write(head + jpeg + b"\r\n" if is_multipart else jpeg)

    return answer


def encode(output, images, stamped_fps, **container):
    with av.open(output, "w", **container) as video:
        stream = video.add_stream("libx264", rate=stamped_fps, options={"tune": "zerolatency", "g": str(stamped_fps)})
        stream.codec_context.width, stream.codec_context.height = 320, 240
        for count, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = count
            video.mux(stream.encode(frame))
        video.mux(stream.encode(None))


def h264(draw, fps, stamped_fps, container):
    def answer(path, output):
        images = itertools.takewhile(lambda image: image is not None, map(draw, paced(fps)))
        encode(output, images, stamped_fps, format=container, options={"flush_packets": "1"})

    return answer

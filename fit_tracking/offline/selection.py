"""A window in which a person drags a box, or clicks."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

import cv2

from fit_tracking.box import MIN_SIDE_IN_VIEW, Box
from fit_tracking.frames.frame import Pixels

_LARGEST_WINDOW = 1280, 900
_FRAME_MS = 30
_CLICK_SLIP = 3  # Pixels of the screen that a hand moves while it clicks.


def require_display() -> None:
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise ValueError("there is no display to draw a box on: give --box x,y,w,h")


def choose_box(picture: Callable[[], Pixels | None]) -> Box:
    """As `choose_target`, but only a drag will do."""
    return Box(*choose_target(picture, clicks=False))


def choose_target(picture: Callable[[], Pixels | None], clicks: bool = True) -> Box | tuple[float, ...]:
    """Shows what `picture` returns, again and again, until a box is dragged on it or a point is clicked.

    The window is Tk's, because the OpenCV on a robot is often built without windows.
    """
    require_display()
    try:
        import tkinter
    except ImportError:
        raise ValueError("drawing a box needs Tk (apt install python3-tk): or give --box x,y,w,h") from None
    try:
        window = tkinter.Tk()
    except tkinter.TclError as error:
        raise ValueError(f"there is no display to draw a box on ({error}): give --box x,y,w,h") from None
    window.title(f"Drag a box around the target{', or click on it' * clicks} (Esc cancels)")
    canvas, photo = tkinter.Canvas(window, highlightthickness=0, cursor="crosshair"), tkinter.PhotoImage()
    canvas.create_image(0, 0, image=photo, anchor="nw")
    outline = canvas.create_rectangle(0, 0, 0, 0, outline="#3ce650", width=2)
    canvas.pack()
    corner, zoom = (0, 0), 1.0
    chosen: Box | tuple[float, ...] | None = None

    def show() -> None:
        nonlocal zoom
        if (image := picture()) is not None:
            zoom = min(1.0, _LARGEST_WINDOW[0] / image.shape[1], _LARGEST_WINDOW[1] / image.shape[0])
            image = cv2.resize(image, None, fx=zoom, fy=zoom)
            photo.configure(data=cv2.imencode(".ppm", image)[1].tobytes())
            canvas.configure(width=image.shape[1], height=image.shape[0])
        window.after(_FRAME_MS, show)

    def press(event: Any) -> None:
        nonlocal corner
        corner = event.x, event.y

    def release(event: Any) -> None:
        nonlocal chosen
        (left, right), (top, bottom) = sorted((corner[0], event.x)), sorted((corner[1], event.y))
        box = Box(left, top, right - left, bottom - top).scaled(1 / zoom, 1 / zoom)
        if clicks and max(right - left, bottom - top) <= _CLICK_SLIP:
            chosen = box.center
        elif min(box.w, box.h) >= MIN_SIDE_IN_VIEW:
            chosen = box
        if chosen:
            window.destroy()

    canvas.bind("<ButtonPress-1>", press)
    canvas.bind("<B1-Motion>", lambda event: canvas.coords(outline, *corner, event.x, event.y))
    canvas.bind("<ButtonRelease-1>", release)
    window.bind("<Escape>", lambda _: window.destroy())
    show()
    window.mainloop()
    if chosen is None:
        raise ValueError("no box was drawn")
    return chosen

"""Calls getppid() from Python frames, with native ones between them, in two threads."""

import os
import sys
import threading


def inner():
    os.getppid()
    sys.stdin.read()


class Box:
    def __init__(self):
        inner()


def größe(_):
    return Box()


def outer(depth):
    return outer(depth - 1) if depth else sorted([1], key=größe)


outer(int(sys.argv[1]))
thread = threading.Thread(target=outer, args=[0])
thread.start()
thread.join()

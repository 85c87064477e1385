"""Headless Chromium, driven over its DevTools pipe."""

import itertools
import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--hide-scrollbars",
    "--no-first-run",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # it refuses to start as root otherwise
]
_KEY_CODES = {"Tab": 9, "Enter": 13}


@contextmanager
def chromium(directory):
    program = shutil.which("chromium")
    assert program, "these tests need chromium on PATH: on Debian, run `apt-get install chromium`"
    ours, theirs = socket.socketpair()
    ours.settimeout(120)
    # It reads commands from descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null', "sh", program, *_FLAGS, f"--user-data-dir={directory}"]
    with theirs:
        process = subprocess.Popen(command, stdin=theirs)
    with process, ours:  # it exits when the pipe closes
        yield Tab(ours)


class Tab:
    def __init__(self, pipe):
        self._pipe, self._unread, self._ids, self._events, self._session = pipe, b"", itertools.count(1), [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        sent = next(self._ids)
        self._pipe.sendall(
            json.dumps({"id": sent, "method": method, "params": params, **self._session}).encode() + b"\0"
        )
        while (answer := self._receive()).get("id") != sent:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._pipe.recv(1 << 20)
            assert chunk, "chromium has exited"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message

    def _seen(self, *methods):
        return [event["params"] for event in self._events if event["method"] in methods]

    def open(self, path, *, width=1200, height=900, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self._events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self._seen("Page.loadEventFired"):
            self._receive()

    @property
    def complaints(self):
        """Everything that reached the console since the page was opened."""
        self.evaluate("0")
        return self._seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    @property
    def requests(self):
        return [params["request"]["url"] for params in self._seen("Network.requestWillBeSent")]

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def click(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).click()")

    def type(self, selector, text):
        assert self.each(selector, "(e.focus(), e.select(), 1)") == [1]
        self.call("Input.insertText", text=text)

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            text = "\r" * (key == "Enter")
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=_KEY_CODES[key], text=text)

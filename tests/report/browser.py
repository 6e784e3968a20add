"""Headless Chromium, driven over the DevTools pipe so that no driver or port is needed."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = (
    "--headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update "
    "--no-first-run --hide-scrollbars --remote-debugging-pipe"
)


class Page:
    def __init__(self, process):
        self.process, self.events, self.session = process, [], {}
        self._buffer, self._calls = b"", 0
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        reply = self._until(lambda message: message.get("id") == self._calls)
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path, width=1100, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        if not self.seen("Page.loadEventFired"):
            self._until(lambda message: message.get("method") == "Page.loadEventFired")

    def evaluate(self, expression):
        return self.call("Runtime.evaluate", expression=expression, returnByValue=True)["result"].get("value")

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def _until(self, wanted):
        while True:
            while b"\0" not in self._buffer:
                chunk = os.read(self.process.stdout.fileno(), 1 << 20)
                assert chunk, "Chromium stopped"
                self._buffer += chunk
            text, self._buffer = self._buffer.split(b"\0", 1)
            self.events.append(json.loads(text))
            if wanted(self.events[-1]):
                return self.events[-1]


@contextmanager
def browser(profile):
    # Chromium reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *FLAGS.split()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*command, f"--user-data-dir={profile}"], **pipes) as process:
        try:
            yield Page(process)
        finally:
            process.terminate()

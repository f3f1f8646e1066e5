"""The system's Firefox, driven by its own Marionette protocol. Playwright drives only its own builds."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from support.archives import running, wait_until

PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "dom.ipc.processPrelaunch.enabled": False}


class FirefoxTab:
    """Has those few methods of a Playwright page that the tests of storage need."""

    def __init__(self, stream):
        self._stream = stream
        self._receive()  # the greeting
        self.call("WebDriver:NewSession")

    def goto(self, url):
        self.call("WebDriver:Navigate", url=url)

    def reload(self):
        self.call("WebDriver:Refresh")

    def evaluate(self, expression):
        return self.call("WebDriver:ExecuteScript", script=f"return {expression}", args=[])["value"]

    def call(self, command, **parameters):
        message = json.dumps([0, 0, command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox_tab(profile):
    """A Firefox that keeps its storage in the folder `profile`, and quits in good order."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        pytest.skip("Firefox is not installed")
    profile.mkdir(exist_ok=True)
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    (port := profile / "MarionetteActivePort").unlink(missing_ok=True)
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with running(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: port.exists() and port.read_text())
        address = ("127.0.0.1", int(port.read_text()))
        with socket.create_connection(address, 120) as connection, connection.makefile("rwb") as stream:
            yield (tab := FirefoxTab(stream))
            tab.call("Marionette:Quit")
        process.wait(120)

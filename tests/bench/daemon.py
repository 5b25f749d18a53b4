#!/usr/bin/env python3
"""Measure the daemon as an editor would see it, and print a Markdown table. Linux only.

JARS is a folder of real jars, such as Spark's. One of them is also unpacked as own code.
"""

from __future__ import annotations

import argparse
import json
import os
import queue
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

Message = dict[str, Any]

PATIENCE = 300.0
SOURCE = """package shop;

public class Cart {{
    static int shards = {shards};
    static int perShard = 64 / shards;
    static Object rates = Rates.FLAT;
}}

class Rates {{
    static final String FLAT = "flat".toUpperCase(java.util.Locale.ROOT);
}}
"""
ON_RATES_FLAT = {"line": 5, "character": 33}
ON_DIVISION = {"line": 4, "character": 29}


class Editor:
    """The least of an LSP client. It knows whether Cart.java has an error, and the daemon's state."""

    def __init__(self, binary: Path, root: Path) -> None:
        self.server = subprocess.Popen([binary, "--stdio"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.inbox: queue.Queue[Message] = queue.Queue()
        self.has_error = False
        self.state = ""
        self.passes = 0
        self.answers: dict[int, Any] = {}
        threading.Thread(target=self.read, daemon=True).start()
        self.request("initialize", {"processId": os.getpid(), "rootUri": root.as_uri(), "capabilities": {}})
        self.send(method="initialized", params={})

    def read(self) -> None:
        assert self.server.stdout
        for line in self.server.stdout:
            self.server.stdout.readline()
            self.inbox.put(json.loads(self.server.stdout.read(int(line.split(b":")[1]))))

    def send(self, **message: object) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def wait(self, done: Callable[[], bool]) -> None:
        while not done():
            message = self.inbox.get(timeout=PATIENCE)
            method, params = message.get("method"), message.get("params", {})
            if method is None:
                self.answers[message["id"]] = message.get("result")
            elif method == "textDocument/publishDiagnostics" and params["uri"].endswith("/Cart.java"):
                self.has_error = any(found["severity"] == 1 for found in params["diagnostics"])
            elif method == "dryload/status":
                self.state = params["state"]
                self.passes += self.state == "checking"
                if self.state == "failed":
                    raise SystemExit(params["message"])

    def request(self, method: str, params: object) -> Any:
        number = len(self.answers)
        self.send(id=number, method=method, params=params)
        self.wait(lambda: number in self.answers)
        return self.answers[number]

    def wait_for_error(self, expected: bool) -> None:
        self.wait(lambda: self.has_error == expected)

    def wait_until_idle(self, after: int = 0) -> None:
        self.wait(lambda: self.passes > after and self.state == "ready")

    def cpu_seconds(self) -> float:
        threads = Path(f"/proc/{self.server.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def megabytes(self) -> float:
        """Memory in use, without the pages of the JDK's image and of the binary, which are shared."""
        lines = Path(f"/proc/{self.server.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon:")) / 1024


class Project:
    """A class whose initializer a rebuild breaks or mends, on a class path of real jars."""

    def __init__(self, root: Path, jars: list[Path], jdk: Path) -> None:
        self.root = root
        self.source = root / "src/shop/Cart.java"
        self.output = root / "out/shop/Cart.class"
        self.source.parent.mkdir(parents=True)
        (root / "lib").mkdir()
        for jar in jars:
            (root / "lib" / jar.name).symlink_to(jar)
        settings = {"classes": ["out"], "source-path": ["src"], "class-path": ["lib/*"], "jdk": str(jdk)}
        (root / "dryload.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
        self.compiled = {}
        for broken in (False, True):
            self.source.write_text(SOURCE.format(shards=0 if broken else 4))
            subprocess.run([jdk / "bin/javac", "-g", "-d", root / "out", self.source], check=True)
            self.compiled[broken] = self.output.read_bytes()

    def rebuild(self, editor: Editor) -> float:
        """Milliseconds from the class's writing until the diagnostic has come or gone."""
        broken = not editor.has_error
        self.source.write_text(SOURCE.format(shards=0 if broken else 4))
        self.output.write_bytes(self.compiled[broken])
        return milliseconds(lambda: editor.wait_for_error(broken))


def milliseconds(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return (time.monotonic() - start) * 1000


def row(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):.0f} ms (median of {len(times)}; at most {max(times):.0f} ms)"


@contextmanager
def editing(binary: Path, project: Project) -> Iterator[Editor]:
    editor = Editor(binary, project.root)
    try:
        yield editor
    finally:
        editor.server.kill()
        editor.server.wait()


def measure_small(binary: Path, project: Project, jars: list[Path], rebuilds: int) -> None:
    def start() -> None:
        with editing(binary, project) as editor:
            editor.wait_for_error(True)

    row(f"first diagnostics, {len(jars)} jars", spread([milliseconds(start) for _ in range(5)]))
    swapped = sorted(jars, key=lambda jar: jar.stat().st_size)[len(jars) // 2 :]
    with editing(binary, project) as editor:
        editor.wait_until_idle()
        delays: list[float] = []
        swaps: list[float] = []
        early = 0.0
        for number in range(rebuilds):
            delays.append(project.rebuild(editor))
            editor.wait_until_idle()
            if number % 10 == 0:
                passes = editor.passes
                shutil.copyfile(swapped[len(swaps) % len(swapped)], project.root / "lib/swapped.jar")
                swaps.append(milliseconds(partial(editor.wait_until_idle, passes)))
            if number == 9:
                early = editor.megabytes()
        late = editor.megabytes()
        row("a rebuild", spread(delays))
        row("a swapped jar", spread(swaps))
        row(
            f"memory after {rebuilds} rebuilds and {len(swaps)} swaps",
            f"{late:.0f} MB, {late / early:.2f} times that after the first ten",
        )
        time.sleep(2)
        before = editor.cpu_seconds()
        time.sleep(10)
        row("CPU time in 10 idle seconds", f"{(editor.cpu_seconds() - before) * 1000:.1f} ms")


def measure_large(binary: Path, project: Project, own: Path) -> None:
    with zipfile.ZipFile(own) as archive:
        archive.extractall(project.root / "out")
    classes = sum(1 for _ in (project.root / "out").rglob("*.class"))
    with editing(binary, project) as editor:
        row(f"first whole pass, {classes} own classes", f"{milliseconds(editor.wait_until_idle):.0f} ms")
        document = {"uri": project.source.as_uri()}
        opened = document | {"languageId": "java", "version": 1, "text": project.source.read_text()}
        editor.send(method="textDocument/didOpen", params={"textDocument": opened})

        def hover() -> None:
            answer = editor.request("textDocument/hover", {"textDocument": document, "position": ON_RATES_FLAT})
            assert answer, "the hover was empty"

        def quick_fix() -> None:
            where = {"textDocument": document, "range": {"start": ON_DIVISION, "end": ON_DIVISION}}
            assert editor.request("textDocument/codeAction", where | {"context": {"diagnostics": []}}), "no quick fix"

        hover()
        row("a quick fix", spread([milliseconds(quick_fix) for _ in range(20)]))
        delays, hovers = [], []
        for _ in range(6):
            time.sleep(0.5)
            delays.append(project.rebuild(editor))
            while editor.state == "checking":
                hovers.append(milliseconds(hover))
                time.sleep(0.05)
            editor.wait_until_idle()
        row(f"one changed class of {classes}", spread(delays))
        row("hover during a pass", spread(hovers) if hovers else "no pass was long enough")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("jars", type=Path)
    parser.add_argument("jdk", type=Path)
    parser.add_argument("--own", default="spark-core*", help="the jar to unpack as own code (default: %(default)s)")
    parser.add_argument("--rebuilds", type=int, default=1000, help="at least 10 (default: %(default)s)")
    arguments = parser.parse_args()
    binary, jars = arguments.binary.resolve(), sorted(arguments.jars.resolve().glob("*.jar"))
    own = next((jar for jar in jars if jar.match(arguments.own)), None)
    if own is None:
        parser.error(f"no jar in {arguments.jars} matches {arguments.own}")

    jdk = arguments.jdk.resolve()
    print(f"| the daemon | measured with {jdk.name} |\n| --- | --- |")
    with tempfile.TemporaryDirectory() as scratch:
        measure_small(binary, Project(Path(scratch, "small"), jars, jdk), jars, max(arguments.rebuilds, 10))
        measure_large(binary, Project(Path(scratch, "large"), [jar for jar in jars if jar != own], jdk), own)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Check a made-up program at two sizes, one ten times the other, and compare time and memory.

    growth.py BINARY

Exit status 1 if either grows more than the program does, with some room for noise.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from speed import JDK, measure

MOST_GROWTH = 13
# Copies of a compiled class get their numbers by replacing these, which keeps every length.
THIS, NEXT = "C00000", "C99999"
CALLS_THE_NEXT = f"static final String NAME = String.valueOf(1); public static void run() {{ {NEXT}.run(); }}"
READS_THE_NEXT = f"static int size = {NEXT}.size + 1;"


def compiled(folder: Path, members: str) -> bytes:
    source = folder / f"{THIS}.java"
    source.write_text(f"public class {THIS} {{ {members} }} class {NEXT} {{ static int size; static void run() {{}} }}")
    subprocess.run([JDK / "bin/javac", "-d", folder / "template", source], check=True)
    return (folder / f"template/{THIS}.class").read_bytes()


def copies(template: bytes, count: int, step: int = 1) -> Iterator[tuple[str, bytes]]:
    """Classes in a ring. With a `step` of 0, each refers to an absent class of its own."""
    for number in range(count):
        name, following = f"C{number:05}", f"C{(number + step) % count:05}" if step else f"A{number:05}"
        yield f"{name}.class", template.replace(THIS.encode(), name.encode()).replace(NEXT.encode(), following.encode())


def jar(path: Path, files: list[tuple[str, bytes]]) -> str:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return str(path)


def own(members: str, step: int, folder: Path, count: int) -> list[str]:
    return ["--classes", jar(folder / "own.jar", list(copies(compiled(folder, members), count, step)))]


def jars(folder: Path, count: int) -> list[str]:
    first, *rest = copies(compiled(folder, CALLS_THE_NEXT), count * 20 + 1)
    (folder / "lib").mkdir()
    for number in range(count):
        jar(folder / f"lib/{number}.jar", rest[number::count])
    return ["--classes", jar(folder / "own.jar", [first]), "-cp", f"{folder}/lib/*"]


def long_method(folder: Path, size: int) -> list[str]:
    body = f"if (n > 5) {NEXT}.run(); n++;" * (size // 11)
    return [
        "--classes",
        jar(folder / "own.jar", list(copies(compiled(folder, f"static void run(int n) {{ {body} }}"), 1, 0))),
    ]


PROGRAMS: dict[str, tuple[Callable[[Path, int], list[str]], int]] = {
    "jars": (jars, 2_000),
    "own classes": (partial(own, CALLS_THE_NEXT, 1), 50_000),
    "initializers in a cycle": (partial(own, READS_THE_NEXT, 1), 1_000),
    "findings": (partial(own, CALLS_THE_NEXT, 0), 20_000),
    "bytes in a method": (long_method, 60_000),
}


def is_linear(name: str, tenth: tuple[float, float], whole: tuple[float, float]) -> bool:
    """Prints the seconds and the megabytes of the whole, and how they have grown."""
    slower, larger = whole[0] / tenth[0], whole[1] / tenth[1]
    print(f"{name}: {whole[0]:.2f} s, {whole[1]:.0f} MB; {slower:.1f}x and {larger:.1f}x a tenth of them", flush=True)
    return max(slower, larger) <= MOST_GROWTH


def main(binary: str) -> int:
    def check(make: Callable[[Path, int], list[str]], count: int) -> tuple[float, float]:
        # A child's peak memory starts at its parent's, so the program is made in another process.
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as maker:
            flags = maker.submit(make, Path(folder), count).result()
            command = [binary, "--check", "--format", "json", "--jdk", str(JDK), *flags]
            return min(measure(command, 1) for _ in range(3))

    results = [
        is_linear(f"{count:,} {name}", check(make, count // 10), check(make, count))
        for name, (make, count) in PROGRAMS.items()
    ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if sys.argv[1:] else __doc__)

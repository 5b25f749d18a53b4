#!/usr/bin/env python3
"""Time each command on two real programs, for two JDKs, and print a Markdown table.

commands.py BINARY
"""

from __future__ import annotations

import sys
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from jdks import jdk_home
from model import HERE, App, joined
from speed import measure

JDKS = ("17", "25")
# By program, its own jar and a class to explain.
PROGRAMS = {"boot": ("boot-1.jar", "library.Library"), "spark": ("spark-core_*", "org.apache.spark.SparkContext")}
BOOT_MANIFEST = """Manifest-Version: 1.0
Main-Class: org.springframework.boot.loader.launch.JarLauncher
Start-Class: {main}
Spring-Boot-Classes: BOOT-INF/classes/
Spring-Boot-Lib: BOOT-INF/lib/
"""


def pack(path: Path, own: Path, libraries: list[Path], main: str) -> str:
    """A Boot jar, which stores its libraries as they are, or a war, which deflates them."""
    is_war = path.suffix == ".war"
    folder = "WEB-INF" if is_war else "BOOT-INF"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive, zipfile.ZipFile(own) as classes:
        if not is_war:
            archive.writestr("META-INF/MANIFEST.MF", BOOT_MANIFEST.format(main=main))
        for name in classes.namelist():
            archive.writestr(f"{folder}/classes/{name}", classes.read(name))
        for jar in libraries:
            archive.write(jar, f"{folder}/lib/{jar.name}", None if is_war else zipfile.ZIP_STORED)
    return str(path)


def commands(name: str, scratch: Path) -> dict[str, list[str]]:
    app, (pattern, explained) = App.read(HERE / f"{name}.toml"), PROGRAMS[name]
    [own] = [jar for jar in app.entries() if jar.match(pattern)]
    libraries = [jar for jar in app.entries() if jar != own]
    flags = ["--classes", str(own), "-cp", joined(libraries)]
    formats = ("text", "json", "sarif", "github")
    return {f"`--check --format {form}`": ["--check", "--format", form, *flags] for form in formats} | {
        "`explain`": ["explain", explained, *flags],
        "`show`": ["show", *flags],
        "`classes`": ["classes", *flags],
        "`--check` of a Boot jar": ["--check", pack(scratch / f"{name}.jar", own, libraries, app.main)],
        "`--check` of a war": ["--check", pack(scratch / f"{name}.war", own, libraries, app.main)],
    }


def main(binary: str) -> None:
    def cell(arguments: list[str], jdk: str) -> str:
        seconds, megabytes = min(measure([binary, *arguments, "--jdk", str(jdk_home(jdk))]) for _ in range(3))
        return f"{seconds:.2f} s, {megabytes:.0f} MB"

    # A child's peak memory starts at its parent's, so the archives are packed in another process.
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as packer:
        tables = [packer.submit(commands, name, Path(scratch)).result() for name in PROGRAMS]
        headings = ["command", *(f"{name}, JDK {jdk}" for name in PROGRAMS for jdk in JDKS)]
        print(f"| {' | '.join(headings)} |\n{'| --- ' * len(headings)}|")
        for row in tables[0]:
            print(f"| {row} | {' | '.join(cell(table[row], jdk) for table in tables for jdk in JDKS)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1]) if sys.argv[1:] else sys.exit(__doc__)

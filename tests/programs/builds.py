#!/usr/bin/env python3
"""Check a made-up Maven and Gradle build of 20 and of 200 modules, with the tool's answer in the cache.

    builds.py BINARY

Every tenth module is a library. Each other one uses a library, Guava and Jackson, and so is a program.
Exit status 1 if time or memory grows more than the build does, with some room for noise.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from growth import is_linear
from jdks import java_env
from speed import JDK, measure

MODULES = 200
CLASSES_IN_A_MODULE = 25
JARS = ("com.google.guava:guava:33.5.0-jre", "com.fasterxml.jackson.core:jackson-databind:2.21.4")
SOURCE = """package m{module};

public class C{number} {{
    static final com.fasterxml.jackson.databind.ObjectMapper JSON = new com.fasterxml.jackson.databind.ObjectMapper();

    public static String run(int depth) throws Exception {{
        var value = com.google.common.collect.ImmutableMap.of("depth", depth);
        return depth == 0 ? JSON.writeValueAsString(value) : m{library}.C{number}.run(depth - 1);
    }}
}}
"""


def library_of(module: int) -> int:
    return module - module % 10


def pom(name: str, body: str) -> str:
    return f"<project><modelVersion>4.0.0</modelVersion><artifactId>{name}</artifactId>{body}</project>"


def maven(root: Path, count: int) -> None:
    def dependencies(*coordinates: str) -> str:
        row = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"
        return f"<dependencies>{''.join(row.format(*it.split(':')) for it in coordinates)}</dependencies>"

    family = "<groupId>demo</groupId><version>1</version>"
    modules = "".join(f"<module>m{module}</module>" for module in range(count))
    release = "<maven.compiler.source>17</maven.compiler.source><maven.compiler.target>17</maven.compiler.target>"
    parts = f"<packaging>pom</packaging><modules>{modules}</modules><properties>{release}</properties>"
    (root / "pom.xml").write_text(pom("all", family + parts + dependencies(*JARS)))
    for module in range(count):
        library = dependencies(f"demo:m{library_of(module)}:1") if module % 10 else ""
        parent = f"<parent>{family}<artifactId>all</artifactId></parent>"
        (root / f"m{module}/pom.xml").write_text(pom(f"m{module}", parent + library))


def gradle(root: Path, count: int) -> None:
    (root / "settings.gradle").write_text("".join(f"include 'm{module}'\n" for module in range(count)))
    (root / "gradle.properties").write_text("org.gradle.daemon=false\norg.gradle.jvmargs=-Xmx2g\n")
    for module in range(count):
        used = [f"'{jar}'" for jar in JARS] + ([f"project(':m{library_of(module)}')"] if module % 10 else [])
        lines = [
            "apply plugin: 'java'",
            "repositories.mavenCentral()",
            *(f"dependencies.implementation {it}" for it in used),
        ]
        (root / f"m{module}/build.gradle").write_text("\n".join(lines))


def check(binary: str, describe: Callable[[Path, int], None], count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        root, cache = Path(scratch, "build"), Path(scratch, "cache")
        for module in range(count):
            package = root / f"m{module}/src/main/java/m{module}"
            package.mkdir(parents=True)
            for number in range(CLASSES_IN_A_MODULE):
                source = SOURCE.format(module=module, number=number, library=library_of(module))
                (package / f"C{number}.java").write_text(source)
        describe(root, count)
        command = [binary, "--check", "--format", "json", str(root)]
        subprocess.run(command, env=java_env() | {"XDG_CACHE_HOME": str(cache)}, stdout=subprocess.DEVNULL, check=True)
        return min(measure(command, 1, cache) for _ in range(3))


def main(binary: str) -> int:
    os.environ["JAVA_HOME"] = str(JDK)
    results = [
        is_linear(f"{MODULES} {tool} modules", check(binary, describe, MODULES // 10), check(binary, describe, MODULES))
        for tool, describe in (("Maven", maven), ("Gradle", gradle))
    ]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if sys.argv[1:] else __doc__)

#!/usr/bin/env python3
"""Time dryload beside jdeps, the fastest checker that we measured, in turn on the same real jars.

    speed.py BINARY [WORKLOAD...]

    small     a small program on Guava and Jackson
    module    spark-core as own code, the other 277 jars of Spark as its dependencies
    classes   load and verify all 144,000 classes of Spark
    all       all of Spark as own code: every rule on every class

jdeps only lists absent class names, so it does far less. Exit status 1 if a goal is missed.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from jdks import java_env, jdk_home
from model import HERE, App, joined

JDK = jdk_home("17")
SMALL_PROGRAM = """
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.common.collect.ImmutableMap;

public class Main {
    static final ObjectMapper JSON = new ObjectMapper();

    public static void main(String[] args) throws Exception {
        System.out.println(JSON.writeValueAsString(ImmutableMap.of("arguments", args.length)));
    }
}
"""


@dataclass
class Workload:
    dryload: list[str]
    jdeps: list[str]
    runs: int
    speedup: float
    megabytes: int
    least_output: int


def workloads(scratch: Path) -> dict[str, Workload]:
    jars = App.read(HERE / "spark.toml").entries()
    [core] = [jar for jar in jars if jar.name.startswith("spark-core_")]
    rest = joined([jar for jar in jars if jar != core])
    names = ("guava-", "failureaccess-", "jackson-core-2", "jackson-databind-", "jackson-annotations-")
    few = joined([jar for jar in jars if jar.name.startswith(names)])
    (scratch / "Main.java").write_text(SMALL_PROGRAM)
    out = str(scratch / "out")
    subprocess.run([JDK / "bin/javac", "-cp", few, "-d", out, scratch / "Main.java"], check=True)
    check = ["--check", "--format", "json"]
    everything = ["-cp", joined(jars), "-include", ".*"]
    return {
        "small": Workload([*check, "--classes", out, "-cp", few], ["-R", "-cp", few, out], 5, 10, 100, 1),
        "module": Workload(
            [*check, "--classes", str(core), "-cp", rest], ["-R", "-cp", rest, str(core)], 3, 4, 600, 1_000
        ),
        "classes": Workload(["classes", "-cp", joined(jars)], everything, 1, 6, 800, 5_000_000),
        "all": Workload([*check, *(f"--classes={jar}" for jar in jars)], everything, 1, 2, 2000, 10_000),
    }


def measure(command: list[str], least_output: int = 0, cache: Path | None = None) -> tuple[float, float]:
    """Wall seconds and peak megabytes. The cache is empty unless one is given: a first run is what CI sees."""
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile() as output:
        start = time.monotonic()
        child = subprocess.Popen(command, stdout=output, env=java_env() | {"XDG_CACHE_HOME": str(cache or empty)})
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in (0, 1) or output.tell() < least_output:
            sys.exit(f"{command[0]} gave no full report: {output.tell()} bytes, exit status {child.returncode}")
    return seconds, usage.ru_maxrss / 1024


def main(binary: str, *names: str) -> int:
    jdeps = [str(JDK / "bin/jdeps"), "--multi-release", "17", "--missing-deps"]
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        known = workloads(Path(scratch))
        for name in names or known:
            work = known[name]
            ours = [binary, *work.dryload, "--jdk", str(JDK)]
            rows = [(*measure(ours, work.least_output), *measure(jdeps + work.jdeps)) for _ in range(work.runs)]
            seconds, megabytes, their_seconds, their_megabytes = map(statistics.median, zip(*rows))
            speedup = their_seconds / seconds
            missed |= speedup < work.speedup or megabytes > work.megabytes
            print(
                f"{name}: {speedup:.1f}x jdeps (goal {work.speedup}x), {megabytes:.0f} MB "
                f"(goal {work.megabytes}); {seconds:.2f} s against {their_seconds:.2f} s, {their_megabytes:.0f} MB"
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)

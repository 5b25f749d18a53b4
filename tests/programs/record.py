"""Run a program and its mutants on the real JVM, and write down how each run ended."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from jdks import java_env, jdk_home
from model import CACHE, JDK, LEAN_JVM, App, Mutant, digest, joined

JOB_SECONDS = 240
THROWN = re.compile(
    r"\b(java\.util\.ServiceConfigurationError|java\.lang\.(?:ClassNotFoundException|(?:AbstractMethod"
    r"|BootstrapMethod|ClassCircularity|ClassFormat|ExceptionInInitializer|IllegalAccess|Instantiation"
    r"|IncompatibleClassChange|Linkage|NoClassDefFound|NoSuchField|NoSuchMethod|UnsatisfiedLink"
    r"|UnsupportedClassVersion|Verify)Error))(?:: (.*))?$"
)
FRAME = re.compile(r"\s+at (?:\S+/)?([^\s(]+)\s?\(")
JDK_FRAME = re.compile(r"(java|javax|jdk|sun|com\.sun)\.")
# The first pattern that some frame matches says how the failing code was reached.
ROUTES = {
    "script": r"\.vmplugin\.|\.runtime\.callsite\.",
    "injection": r"com\.google\.inject\.",
    "service": r"java\.util\.ServiceLoader",
    "reflection": r"java\.lang\.reflect\.|java\.lang\.Class\.(forName|newInstance|get)",
}


@dataclass
class Run:
    passed: bool
    output: str
    folder: Path


def run_job(app: App, mutant: Mutant | None, *jvm_args: str) -> Run:
    """Run the job in a fresh folder, with no network. The output stays there, in `output.txt`."""
    label = f"{mutant.jar}-{digest(mutant.swap)}" if mutant else "healthy"
    folder = CACHE / "runs" / app.name / label
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in app.job.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    command = ["unshare", "--map-root-user", "--net", str(jdk_home(JDK) / "bin/java"), *LEAN_JVM]
    command += [f"-Duser.home={folder}", *jvm_args, *app.jvm_args, "-cp", joined(app.entries(mutant))]
    command += [app.main, *(word.replace("{home}", str(app.home)) for word in app.job.args)]
    with (folder / "output.txt").open("w") as log:
        run = subprocess.run(
            command,
            check=False,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=folder,
            env=java_env() | app.job.env,
            timeout=JOB_SECONDS,
        )
    output = (folder / "output.txt").read_text("utf-8", "replace")
    done = app.job.prints in output and (folder / app.job.writes).exists()
    return Run(run.returncode == 0 and done, output, folder)


def stack_traces(output: str) -> list[list[tuple[str, list[str]]]]:
    """Each printed trace as its chain of causes: a headline and its frames."""
    traces: list[list[tuple[str, list[str]]]] = []
    lines = output.splitlines()
    for line, following in zip(lines, [*lines[1:], ""]):
        if frame := FRAME.match(line):
            if traces:
                traces[-1][-1][1].append(frame[1])
        elif line.startswith("Caused by: ") and traces:
            traces[-1].append((line, []))
        elif THROWN.search(line) or FRAME.match(following):
            traces.append([(line, [])])
    return traces


def diagnose(mutant: Mutant, output: str) -> None:
    """Judge a failed job by the trace that ended it: the main thread's, or else the last printed."""
    traces = stack_traces(output)
    uncaught = [trace for trace in traces if 'Exception in thread "main"' in trace[0][0]]
    fatal = next(reversed(uncaught or traces), [])
    hits = [(hit[0], frames) for line, frames in fatal if (hit := THROWN.search(line.rstrip()))]
    if len(hits) > 1 and "NoClassDefFoundError" in hits[-2][0] and "ClassNotFoundException" in hits[-1][0]:
        hits.pop()
    mutant.outcome = "crashes" if hits else "fails"
    if hits:
        stack = [frame for _, frames in fatal for frame in frames]
        routes = (name for name, mark in ROUTES.items() if any(re.search(mark, frame) for frame in stack))
        mutant.throws = list(dict.fromkeys(line for line, _ in hits))
        mutant.at = next((frame for frame in hits[-1][1] if not JDK_FRAME.match(frame)), "")
        mutant.route = next(routes, "direct" if stack else "launcher")


def drops(app: App, class_log: str) -> list[Mutant]:
    """The dependencies that the healthy job loads a class from, thinned evenly to `max_drops`."""
    jars = [entry for entry in app.entries() if entry.is_file() and not app.is_own(entry)]
    used = [jar.name for jar in jars if f"{jar}\n" in class_log]
    count = min(len(used), app.max_drops)
    return [Mutant(used[index * len(used) // count]) for index in range(count)]


def toml_row(mutant: Mutant) -> str:
    pairs = (f"{key} = {json.dumps(value)}" for key, value in asdict(mutant).items() if value)
    return f"  {{ {', '.join(pairs)} }},\n"


def record(app: App) -> None:
    healthy = run_job(app, None, "-Xlog:class+load:file=classes.txt")
    if not healthy.passed:
        sys.exit(f"{app.name}: the healthy job fails:\n{healthy.output[-3000:]}")
    mutants = drops(app, (healthy.folder / "classes.txt").read_text())
    mutants += [Mutant(jar, swap) for jar, swap in app.swaps]
    for mutant in mutants:
        run = run_job(app, mutant)
        if run.passed:
            mutant.outcome = "survives"
        else:
            diagnose(mutant, run.output)
        print(f"{app.name} {mutant}: {mutant.outcome}", *mutant.throws[-1:], flush=True)
    head = app.path.read_text("utf-8").partition("\n[recorded]\n")[0].rstrip()
    rows = "".join(map(toml_row, mutants))
    app.path.write_text(f'{head}\n\n[recorded]\nhealthy = "passes"\nmutants = [\n{rows}]\n', "utf-8")
    print(app.name, dict(Counter(mutant.outcome for mutant in mutants)))

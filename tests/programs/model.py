"""A real program as its .toml file describes it: its package, its class path and its mutants."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from jdks import jdk_home

HERE = Path(__file__).resolve().parent
CACHE = Path(tempfile.gettempdir()) / "dryload-apps"
JDK = "17"
LEAN_JVM = ["-XX:TieredStopAtLevel=1", "-Xshare:auto", "-XX:+UseSerialGC"]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def scratch() -> tempfile.TemporaryDirectory[str]:
    """A folder inside the cache, so that finished work can be renamed into place."""
    CACHE.mkdir(exist_ok=True)
    return tempfile.TemporaryDirectory(dir=CACHE)


def download(registry: str, name: str, version: str, work: Path) -> Path:
    """Unpack one package below `work`, or build a Maven project of this folder there."""
    out = work / "out"
    if registry == "project":
        shutil.copytree(HERE / name, work / "project")
    command = {
        "maven": ["mvn", "-q", "-B", "dependency:copy", f"-Dartifact={name}:{version}", f"-DoutputDirectory={out}"],
        "project": [
            "mvn",
            "-q",
            "-B",
            "-f",
            "project",
            "package",
            "dependency:copy-dependencies",
            "-DincludeScope=runtime",
        ],
        "conda-forge": [
            "micromamba",
            "create",
            "--yes",
            "--quiet",
            "--no-deps",
            "--prefix",
            str(out),
            "--override-channels",
            "--channel",
            "conda-forge",
            f"{name}=={version}",
        ],
        "npm": ["npm", "pack", "--ignore-scripts", f"{name}@{version}"],
        "pypi": [sys.executable, "-m", "pip", "download", "--no-deps", f"{name}=={version}"],
    }[registry]
    if not shutil.which(command[0]):
        sys.exit(f"{name} {version} comes from {registry}: install {command[0]}")
    run = subprocess.run(command, check=False, cwd=work, capture_output=True, text=True)
    if run.returncode:
        sys.exit(f"cannot fetch {name} {version} from {registry}:\n{run.stdout}{run.stderr}")
    if registry == "project":
        return work / "project/target"
    for archive in [path for path in work.iterdir() if path.is_file()]:
        if archive.suffix == ".whl":
            shutil.unpack_archive(archive, out, "zip")
        else:
            with tarfile.open(archive, "r|gz") as tar:
                tar.extractall(out, filter="data")
    return out


def package(spec: str) -> Path:
    """The folder of the package `REGISTRY NAME VERSION`, fetched on first use."""
    registry, name, version = spec.split()
    folder = CACHE / "packages" / f"{name.replace(':', '-')}-{version}"
    if not folder.exists():
        print(f"fetching {spec}", file=sys.stderr)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with scratch() as work:
            download(registry, name, version, Path(work)).rename(folder)
    return folder


def classes_in(jar: Path) -> set[str]:
    with zipfile.ZipFile(jar) as archive:
        names = [name.removesuffix(".class") for name in archive.namelist() if name.endswith(".class")]
    plain = (name.split("/", 3)[-1] if name.startswith("META-INF/versions/") else name for name in names)
    return {name.replace("/", ".") for name in plain}


def joined(entries: list[Path]) -> str:
    return os.pathsep.join(map(str, entries))


@dataclass
class Mutant:
    """The class path without `jar`, or with `swap` (`REGISTRY NAME VERSION FILE`) in its place."""

    jar: str
    swap: str = ""
    outcome: str = ""
    throws: list[str] = field(default_factory=list)
    at: str = ""
    route: str = ""

    def __str__(self) -> str:
        return f"{self.jar} -> {self.swap.split()[-1]}" if self.swap else f"without {self.jar}"

    def substitute(self) -> list[Path]:
        if not self.swap:
            return []
        spec, _, name = self.swap.rpartition(" ")
        return [min(package(spec).rglob(name))]


@dataclass
class Job:
    """What the program is asked to do, and the output or the file that shows it did."""

    args: list[str]
    prints: str = ""
    writes: str = ""
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)


@dataclass
class App:
    path: Path
    package: str
    folder: str
    class_path: list[str]
    own: list[str]
    main: str
    job: Job
    mutants: list[Mutant]
    jvm_args: list[str] = field(default_factory=list)
    swaps: list[list[str]] = field(default_factory=list)
    max_drops: int = 25

    @staticmethod
    def read(path: Path) -> App:
        data = tomllib.loads(path.read_text("utf-8"))
        mutants = [Mutant(**row) for row in data.pop("recorded", {}).get("mutants", [])]
        return App(path, job=Job(**data.pop("job")), mutants=mutants, **data)

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def home(self) -> Path:
        return package(self.package) / self.folder

    def is_own(self, entry: Path) -> bool:
        return any(fnmatch(entry.name, pattern) for pattern in self.own)

    def shipped(self) -> list[Path]:
        found = [sorted(self.home.glob(pattern)) for pattern in self.class_path]
        if not all(found):
            sys.exit(f"{self.name}: nothing matches {self.class_path[found.index([])]}")
        return list(dict.fromkeys(entry for entries in found for entry in entries))

    def entries(self, mutant: Mutant | None = None) -> list[Path]:
        """The class path. Its jars are hard links in a folder of their own, where no manifest's
        `Class-Path` can bring a dropped jar back."""
        sources = self.shipped()
        if mutant:
            place = [source.name for source in sources].index(mutant.jar)
            sources[place : place + 1] = mutant.substitute()
        folder = CACHE / "staged" / f"{self.name}-{digest(sources)}"
        folder.mkdir(parents=True, exist_ok=True)
        entries = [source if source.is_dir() else folder / source.name for source in sources]
        for source, entry in zip(sources, entries):
            if not entry.exists():
                entry.hardlink_to(source)
        return entries

    def flags(self, mutant: Mutant | None = None) -> list[str]:
        """How dryload is told about this program."""
        entries = self.entries(mutant)
        own = [word for entry in entries if self.is_own(entry) for word in ("--classes", str(entry))]
        rest = ["--class-path", joined(entries), "--main", self.main, "--jdk", str(jdk_home(JDK))]
        return own + rest + [f"--jvm-arg={flag}" for flag in self.jvm_args]

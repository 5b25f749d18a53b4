"""Breakage: dryload must be quiet on a healthy program and predict how its mutants crash."""

from __future__ import annotations

import json
import re
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from model import App, Mutant, classes_in, joined

ANSWER_SECONDS = 300
EXAMPLES = 5


class NoAnswer(Exception):
    """dryload crashed, hung or printed no report."""


@dataclass(frozen=True)
class Alarm:
    """An error or a warning, by those parts that do not depend on where the jars lie."""

    severity: str
    rule: str
    subject: str
    throws: str
    place: str

    @staticmethod
    def of(finding: dict[str, Any]) -> Alarm:
        throws, place = finding.get("throws") or {}, finding.get("location") or {}
        return Alarm(
            finding["severity"],
            finding["rule"],
            finding.get("subject") or "",
            ": ".join(filter(None, (throws.get("class"), throws.get("message")))),
            f"{place.get('class')}.{place.get('method')}:{place.get('line')}",
        )


def run_dryload(binary: str, arguments: list[str]) -> str:
    try:
        run = subprocess.run(
            [binary, *arguments],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
            stdin=subprocess.DEVNULL,
            timeout=ANSWER_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"no answer in {ANSWER_SECONDS} s") from None
    except OSError as error:
        raise NoAnswer(str(error)) from None
    if run.returncode not in (0, 1):
        raise NoAnswer(f"exit status {run.returncode}: {run.stderr.strip()[:150]}")
    return run.stdout


def alarms(binary: str, flags: list[str]) -> list[Alarm]:
    report = run_dryload(binary, ["--check", "--format", "json", *flags])
    try:
        return [Alarm.of(f) for f in json.loads(report)["findings"] if f["severity"] != "info"]
    except (ValueError, KeyError, TypeError) as error:
        raise NoAnswer(f"no JSON report ({error!r})") from None


def named_classes(throws: list[str]) -> set[str]:
    """The classes that the JVM's messages blame: not the parameter or result types of a method."""
    names: set[str] = set()
    for line in throws:
        message = re.sub(r"'(?:\S+ )*(\S+)\.[^.\s(]+\(.*?\)'", r"\1", line.partition(": ")[2])
        message = re.sub(r"\(.*?\)|\[+L", "", message).replace("/", ".")
        names.update(re.findall(r"[\w$]+(?:\.[\w$]+)+", message))
    return names


def judge(app: App, mutant: Mutant, news: set[Alarm]) -> str:
    """`exact`, `caught` or `missed`, by the alarms that the healthy program did not raise."""
    jars = [entry for entry in app.shipped() if entry.name == mutant.jar] + mutant.substitute()
    suspects = named_classes(mutant.throws).union(*map(classes_in, jars))
    hits = [alarm for alarm in news if alarm.subject.partition("#")[0] in suspects]
    return "exact" if any(hit.throws in mutant.throws for hit in hits) else "caught" if hits else "missed"


def score_app(binary: str, app: App, with_compile_path: bool) -> Counter[str]:
    crashes = [mutant for mutant in app.mutants if mutant.outcome == "crashes"]
    tally = Counter(crashes=len(crashes), swaps=sum(bool(mutant.swap) for mutant in crashes))
    flags = app.flags()
    for_drops = ["--compile-class-path", joined(app.entries())] if with_compile_path else []
    try:
        start = time.monotonic()
        healthy = alarms(binary, flags)
        seconds = time.monotonic() - start
        known = {*healthy, *(alarms(binary, flags + for_drops) if for_drops and crashes else [])}
    except NoAnswer as error:
        print(f"{app.name} healthy: {error}")
        return tally + Counter(unanswered=1 + len(crashes))
    tally.update(alarm.severity for alarm in healthy)
    for alarm in sorted(healthy, key=lambda alarm: alarm.severity)[:EXAMPLES]:
        print(f"{app.name} healthy: {alarm.severity} {alarm.rule} {alarm.subject} at {alarm.place}")
    print(f"{app.name} healthy: checked in {seconds:.1f} s")
    for mutant in crashes:
        try:
            found = alarms(binary, app.flags(mutant) + ([] if mutant.swap else for_drops))
        except NoAnswer as error:
            print(f"{app.name} {mutant}: {error}")
            tally["unanswered"] += 1
            continue
        result = judge(app, mutant, set(found) - known)
        if result != "missed":
            tally.update(caught=1, exact=result == "exact", swaps_caught=bool(mutant.swap))
        if result != "exact":
            label = "missed" if result == "missed" else "caught, not exact"
            print(f"{app.name} {mutant}: {label} ({mutant.route}): {mutant.throws[-1][:160]}")
    return tally


def figure(tally: Counter[str]) -> str:
    unanswered = f"; {tally['unanswered']} checks unanswered" if tally["unanswered"] else ""
    return (
        f"caught {tally['caught']} of {tally['crashes']} crashes "
        f"({tally['exact']} exact; {tally['swaps_caught']} of {tally['swaps']} swaps); "
        f"healthy: {tally['error']} errors, {tally['warning']} warnings{unanswered}"
    )


def score(binary: str, apps: list[App], with_compile_path: bool) -> bool:
    """True if every check was answered and no healthy program has an error."""
    tallies = {app.name: score_app(binary, app, with_compile_path) for app in apps}
    print()
    for name, tally in tallies.items():
        print(f"{name:10} {figure(tally)}")
    total = sum(tallies.values(), Counter[str]())
    print(figure(total))
    return not total["error"] and not total["unanswered"]

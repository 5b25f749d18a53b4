//! `init-deadlock`: threads can wait for each other's class initialization.

use super::initializers::{MOST_TOLD, Teller};
use super::names::list_some;
use super::{Finding, Phase, Place, Rule, Severity};
use crate::analysis::orders::{Deadlock, Inversion, Race, own_statement};
use crate::analysis::reach::Start;
use crate::vm::init::Hang;

pub const RULE: Rule = Rule {
    name: "init-deadlock",
    phase: Phase::Initialize,
    summary: "two threads can wait for each other's class initialization for ever",
    text: "\
A thread that needs a class waits while another initializes it. That hangs where a supertype initializes a
subtype that another thread reaches first, where an initializer waits for a thread that needs its class, and
where own code starts the two ends of a cycle on two threads.

A hang on every run is an error. A subtype that is used only after its supertype has begun is safe.",
    example: r#"
# The initializer waits for a thread whose code is in the class that is being initialized.
expect: error|warning init-deadlock
jvm: hangs

-- app/Cache.java --
class Cache {
    static {
        Thread loader = new Thread(() -> {}); // here
        loader.start(); // here
        try {
            loader.join(); // here
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { new Cache(); }
}
"#,
    fix: "\
Never wait for a thread in an initializer. Move a supertype's instances of its subtypes to a holder class.",
};

pub(super) fn finding(teller: &Teller, deadlock: &Deadlock) -> Finding {
    match deadlock {
        Deadlock::Hang { hang, is_certain } => waits_for_task(teller, hang, *is_certain),
        Deadlock::Supertype(inversions) => needs_subtype(teller, inversions),
        Deadlock::Race(race) => starts_both_ends(teller, race),
    }
}

fn waits_for_task(teller: &Teller, hang: &Hang, is_certain: bool) -> Finding {
    let class = own_statement(teller.vm, &hang.waiter).map_or(hang.class, |site| site.method.class);
    let (name, needed) = (teller.class(class), teller.class(hang.class));
    let (severity, hangs) = if is_certain { (Severity::Error, "hangs") } else { (Severity::Warning, "can hang") };
    let summary = format!("{name}'s static initializer {hangs}: it waits for a thread that needs {needed}");
    let mut finding =
        Finding::new(RULE.name, severity, teller.subject(class), summary, teller.place(&hang.waiter, class));
    finding.label = format!("waits here while {needed} is being initialized");
    finding.trace = teller.trace(&hang.waiter);
    teller.relate(&mut finding, teller.written(&hang.task), format!("from here on, the other thread needs {needed}"));
    let why = format!("no other thread can use {needed}, or run a lambda written in it, until its initializer ends");
    finding.note("why", why);
    let is_stream = hang.waiter.iter().any(|site| teller.vm.class(site.method.class).package() == "java/util/stream");
    finding.help = Some(if is_stream {
        "make the stream sequential, or move the work out of the initializer".to_owned()
    } else {
        "do the work on the initializer's own thread, or wait for it outside the initializer".to_owned()
    });
    teller.grade(&mut finding, class, None);
    finding
}

fn needs_subtype(teller: &Teller, inversions: &[(Inversion, Start)]) -> Finding {
    let (inversion, start) = &inversions[0];
    let (name, subtype) = (teller.class(inversion.supertype()), teller.class(inversion.subtype()));
    let summary = format!("{name}'s static initializer needs its subtype {subtype}, so two threads can deadlock");
    let severity = if start.is_sure { Severity::Warning } else { Severity::Info };
    let request = inversion.ring[1].request.as_deref().unwrap_or_default();
    let place = teller.place(request, inversion.supertype());
    let mut finding = Finding::new(RULE.name, severity, teller.subject(inversion.supertype()), summary, place);
    finding.label = format!("waits for {subtype}, if another thread has begun to initialize it");
    let last = format!("meanwhile another thread uses {subtype} first, which waits for its supertype {name}");
    teller.tell_ring(&mut finding, &inversion.ring, last);
    teller.relate(&mut finding, start.site, format!("a thread can start at {subtype} here"));
    if inversions.len() > 1 {
        let others: Vec<String> = inversions[1..].iter().map(|(it, _)| teller.class(it.subtype())).collect();
        finding.note("likewise", list_some(&others, MOST_TOLD));
    }
    if !start.is_sure {
        finding.note("reach", format!("no path that is sure to be taken starts at both {name} and {subtype}"));
    }
    finding.help = Some(format!("move what needs {subtype} to a lazy holder class, or let only {name} use {subtype}"));
    finding
}

fn starts_both_ends(teller: &Teller, race: &Race) -> Finding {
    let [task, other] = race.racers;
    let (left, right) = (teller.class(task.class), teller.class(other.class));
    let summary = format!("{left} and {right} need each other to initialize, and two threads start at one each");
    let place = Place::at(teller.vm, task.site);
    let mut finding = Finding::new(RULE.name, Severity::Warning, teller.subject(task.class), summary, place);
    finding.label = format!("this task initializes {left}");
    let thread = if other.is_task { "this task" } else { "the thread that started it" };
    teller.relate(&mut finding, Some(other.site), format!("meanwhile {thread} initializes {right}"));
    for (class, stack) in race.requests.iter().take(MOST_TOLD) {
        teller.relate(&mut finding, teller.written(stack), format!("waits for {}", teller.class(*class)));
    }
    finding.note("why", "a thread that needs a class waits until the thread that began to initialize it is done");
    finding.help =
        Some(format!("break the cycle with a lazy holder class, or use {left} once before any thread starts"));
    teller.grade(&mut finding, task.class, None);
    finding
}

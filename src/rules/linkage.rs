//! Words a failure to load or link as a finding. The caller says where it is and how severe.

use super::names::{class_label, class_token, code_label, home_of, list_some, origin_name, site_label};
use super::{
    Finding, Place, Related, Rule, Severity, abstract_method, class_circularity, class_format, class_version,
    illegal_access, incompatible_change, loader_conflict, missing_class, missing_field, missing_method,
    package_conflict, verify_error,
};
use crate::classfile::descriptor::{dotted, internal};
use crate::vm::{Failure, Site, SupertypeFault, Thrown, Vm};

/// Fills in what only the rule knows: the summary, story, notes, help and fixes.
type Explain = fn(&Vm, &Thrown, &mut Finding);

/// `trace` runs from the throw outward. `None` if we do not know what happens.
pub fn finding(vm: &Vm, failure: &Failure, severity: Severity, place: Place, trace: Vec<Place>) -> Option<Finding> {
    let (rule, explain) = rule_of(failure)?;
    let mut finding = Finding::new(rule.name, severity, failure.subject(vm)?, String::new(), place);
    finding.throws = vm.throwable(failure);
    finding.trace = trace;
    explain(vm, failure, &mut finding);
    tell_supertypes(vm, failure, &mut finding);
    if let Some(site) = failure.verifier_site() {
        tell_verifier_load(vm, site, &mut finding);
    }
    finding.label = label(vm, failure, &finding);
    add_tokens(failure, &mut finding);
    Some(finding)
}

fn rule_of(thrown: &Thrown) -> Option<(&'static Rule, Explain)> {
    use Thrown as T;
    Some(match thrown.root() {
        T::Unknown | T::InSupertype { .. } | T::InArray { .. } | T::InVerifier { .. } | T::InCallSite { .. } => {
            return None;
        }
        T::NoClass { .. } | T::WrongName { .. } => (&missing_class::RULE, missing_class::explain),
        T::Format { .. } => (&class_format::RULE, class_format::explain),
        T::Version { .. } => (&class_version::RULE, class_version::explain),
        T::Circularity { .. } => (&class_circularity::RULE, class_circularity::explain),
        T::ProhibitedPackage { .. } | T::Security { .. } => (&package_conflict::RULE, package_conflict::explain),
        T::Verify { .. } => (&verify_error::RULE, verify_error::explain),
        T::NoField { .. } => (&missing_field::RULE, missing_field::explain),
        T::NoMethod { .. } | T::InheritedConstructor { .. } => (&missing_method::RULE, missing_method::explain),
        T::LoaderConstraint { .. } | T::TwinCast { .. } => (&loader_conflict::RULE, loader_conflict::explain),
        T::AbstractMethod { .. } | T::AbstractInLambda { .. } | T::AbstractSuperCall { .. } => {
            (&abstract_method::RULE, abstract_method::explain)
        }
        T::BadSupertype { fault: SupertypeFault::Inaccessible, .. }
        | T::InaccessibleClass { .. }
        | T::InaccessibleField { .. }
        | T::InaccessibleMethod { .. }
        | T::FinalFieldWrite { .. }
        | T::HiddenImplementation { .. }
        | T::NotOpen { .. } => (&illegal_access::RULE, illegal_access::explain),
        T::BadSupertype { .. }
        | T::WrongKindOfClass { .. }
        | T::WrongKindOfReference { .. }
        | T::WrongKindOfField { .. }
        | T::WrongKindOfMethod { .. }
        | T::Instantiation { .. }
        | T::BadLambda { .. }
        | T::NotImplemented { .. }
        | T::ConflictingDefaults { .. } => (&incompatible_change::RULE, incompatible_change::explain),
    })
}

/// The chain from the class that was asked for to the supertype that fails.
fn tell_supertypes(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let with_home = |class: &str| match home_of(vm, class) {
        Some(jar) => format!("{} ({jar})", class_label(class)),
        None => class_label(class),
    };
    let mut chain: Vec<String> = thrown.subtypes().map(with_home).collect();
    if let (false, Some(last)) = (chain.is_empty(), thrown.unloadable()) {
        chain.push(class_label(last));
        let text = format!("{} needs its supertype {}", chain[0], chain[1..].join(", which needs "));
        finding.notes.insert(0, ("needed", text));
    } else if let (Some(user), None) = (finding.trace.first().filter(|frame| !frame.own), thrown.verifier_site()) {
        let code = code_label(&user.class, user.method.as_deref().unwrap_or_default());
        if let Some(jar) = home_of(vm, &internal(&user.class)).filter(|_| user.method.is_some()) {
            finding.notes.insert(0, ("needed", format!("by {code} in {jar}")));
        }
    }
}

fn tell_verifier_load(vm: &Vm, site: Site, finding: &mut Finding) {
    let class = vm.class(site.method.class);
    let (name, needed) = (class_label(&class.name), class_label(&finding.subject));
    let (code, jar) = (site_label(vm, site), origin_name(vm, class.origin));
    let text = format!("to verify {code} in {jar}, so {name} cannot be used even if that code never runs");
    finding.notes.insert(0, ("needed", text));
    let absent = vm.absent_for_linking(class.id);
    let others: Vec<String> =
        absent.iter().map(|it| &it.name).filter(|it| dotted(it) != finding.subject).map(|it| class_label(it)).collect();
    if !others.is_empty() {
        finding.summary += &format!("; {name} also needs {}", list_some(&others, 5));
    }
    let at = Place::at(vm, site);
    if class.own {
        let cure = format!("if {needed} is optional, move the code that uses it from {name} to a class of its own");
        finding.help = Some(finding.help.take().map_or(cure.clone(), |help| format!("{help}; {cure}")));
        if (&at.class, at.line) != (&finding.place.class, finding.place.line) {
            finding.related.push(Related::Code(at, format!("the verifier loads {needed} to check this line")));
        }
    }
}

fn label(vm: &Vm, thrown: &Thrown, finding: &Finding) -> String {
    let place = &finding.place;
    let class = class_label(&place.class);
    let is_here = |site: &Site| dotted(&vm.class(site.method.class).name) == place.class;
    let throws = if finding.severity == Severity::Error { "throws" } else { "can throw" };
    let inner = finding.trace.first().filter(|frame| (&frame.class, &frame.method) != (&place.class, &place.method));
    match (thrown.root(), &place.method, inner) {
        _ if thrown.verifier_site().is_some_and(|site| is_here(&site)) => {
            format!("makes the verifier load {} when {class} is first used", class_label(&finding.subject))
        }
        (Thrown::Verify { site, .. }, ..) if is_here(site) => format!("rejected when {class} is first used"),
        (Thrown::AbstractMethod { .. } | Thrown::ConflictingDefaults { .. }, None, _) => {
            format!("{throws} when that method is called on an instance")
        }
        (_, None, _) => format!("{throws} when {class} is loaded"),
        (_, _, Some(Place { class, method: Some(method), .. })) => {
            format!("{throws} inside this call, in {}", code_label(class, method))
        }
        (_, Some(method), _) => format!("{throws} when {} reaches this line", code_label(&place.class, method)),
    }
}

/// What the source may call the thing at fault. A class at fault outranks the member that is used.
fn add_tokens(thrown: &Thrown, finding: &mut Finding) {
    let (class, member) = finding.subject.split_once('#').unwrap_or((&finding.subject, "<init>"));
    let member = Some(member).filter(|member| !member.starts_with('<'));
    let asked = thrown.subtypes().filter(|name| dotted(name) != finding.place.class);
    for token in member.into_iter().chain(asked.chain([class]).map(class_token)) {
        if !finding.place.tokens.iter().any(|known| known == token) {
            finding.place.tokens.push(token.to_owned());
        }
    }
    if !finding.subject.contains('#') && class != finding.place.class {
        let classes: Vec<&str> = thrown.subtypes().chain([class]).map(class_token).collect();
        finding.place.tokens.sort_by_key(|token| !classes.contains(&token.as_str()));
    }
}

//! `bad-service`: a service file lists a provider that cannot be used.

use super::missing_class::explain_absence;
use super::names::class_label;
use super::{Finding, Phase, Place, Rule, Severity};
use crate::analysis::reach::{BadProvider, ProviderFault};
use crate::classfile::descriptor::dotted;
use crate::vm::{Throwable, Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "bad-service",
    phase: Phase::Load,
    summary: "a listed service provider is absent, of the wrong type, or cannot be built",
    text: "\
`ServiceLoader` throws `ServiceConfigurationError` when it comes to the provider. Where a library or the JDK
drops such a provider silently, as `DriverManager` does, it is a warning. A service file that nobody loads is
not reported.",
    example: r#"
# The provider was renamed, and the service file still has its old name.
expect: error|warning bad-service
jvm: throws java.util.ServiceConfigurationError: Codec: Provider GzipCodec not found

-- app/Codec.java --
public interface Codec {}
-- app/META-INF/services/Codec --
GzipCodec
-- app/Main.java --
import java.util.ServiceLoader;

public class Main {
    public static void main(String[] args) {
        for (Codec codec : ServiceLoader.load(Codec.class)) System.out.println(codec); // here
    }
}
"#,
    fix: "\
Correct the name in the service file, and give the provider a public constructor with no parameters. When you
shade, have the tool relocate and merge service files.",
};

pub fn finding(vm: &Vm, bad: &BadProvider, severity: Severity, place: Place, trace: Vec<Place>) -> Finding {
    let (provider, service) = (class_label(&bad.provider), &bad.service);
    let mut finding = Finding::new(RULE.name, severity, dotted(&bad.provider), String::new(), place);
    finding.trace = trace;
    if let ProviderFault::Undeclared(module) = &bad.fault {
        finding.summary = format!("the module {module} loads {service}, and does not declare that it uses it");
        finding.label = "throws when this line runs".into();
        finding.help = Some(format!("add `uses {service};` to the {} of {module}", bad.resource));
        finding.throws = Some(throwable(vm, bad));
        return finding;
    }
    let listing = format!("{} in {}", bad.resource, bad.listed_in.short_name());
    let (problem, help) = match (&bad.fault, bad.failure()) {
        (_, Some(failure)) => {
            if let Thrown::NoClass { name, loader } = failure.root() {
                explain_absence(vm, *loader, name, &mut finding);
            }
            finding.subject = failure.subject(vm).unwrap_or(finding.subject);
            let verb = if matches!(bad.fault, ProviderFault::Throws(_)) { "made" } else { "loaded" };
            (format!("cannot be {verb} without {}", class_label(&finding.subject)), finding.help.take())
        }
        (ProviderFault::NotASubtype, _) => {
            (format!("does not implement {service}"), Some(format!("correct {listing}")))
        }
        (ProviderFault::NoConstructor, _) => {
            let help = format!("give {provider} a public constructor with no parameters");
            ("has no public constructor without parameters".into(), Some(help))
        }
        (ProviderFault::Abstract, _) => ("is abstract".into(), Some(format!("name a concrete class in {listing}"))),
        _ => {
            ("is not on the class path".into(), Some(format!("add the jar that has {provider}, or correct {listing}")))
        }
    };
    finding.note("listed", format!("by {listing}"));
    finding.help = help;
    if bad.dropped_silently {
        finding.summary = format!("{provider}, listed for {service}, {problem}, and is left out silently");
        finding.label = format!("goes on without {provider}");
        finding.throws = bad.failure().and_then(|failure| vm.throwable(failure));
    } else {
        finding.summary = format!("the provider {provider} of {service} {problem}");
        finding.label = format!("throws when the loader comes to {provider}");
        finding.throws = Some(throwable(vm, bad));
    }
    finding
}

/// `ServiceLoader`'s own words. JDK 8 does not look for the constructor before it makes the object.
fn throwable(vm: &Vm, bad: &BadProvider) -> Throwable {
    let (name, is_old) = (dotted(&bad.provider), vm.jdk.release < 9);
    let error =
        |text: String| Throwable::new("java/util/ServiceConfigurationError", format!("{}: {text}", bad.service));
    let (message, cause) = match &bad.fault {
        ProviderFault::Unloadable(_) => return error(format!("Provider {name} not found")),
        ProviderFault::Undeclared(module) => return error(format!("module {module} does not declare `uses`")),
        ProviderFault::NotASubtype if is_old => return error(format!("Provider {name} not a subtype")),
        ProviderFault::NotASubtype => return error(format!("{name} not a subtype")),
        ProviderFault::Unlinkable(failure) => ("Unable to get public no-arg constructor", vm.throwable(failure)),
        ProviderFault::NoConstructor if !is_old => {
            let cause = Throwable::new("java/lang/NoSuchMethodException", format!("{name}.<init>()"));
            ("Unable to get public no-arg constructor", Some(cause))
        }
        ProviderFault::NoConstructor | ProviderFault::Abstract => ("", None),
        ProviderFault::Throws(failure) => ("", vm.throwable(failure)),
    };
    let is_late = is_old || message.is_empty();
    let error =
        error(if is_late { format!("Provider {name} could not be instantiated") } else { format!("{name} {message}") });
    Throwable { cause: cause.map(Box::new), ..error }
}

//! `illegal-access`: the code uses a class or member that it may not.

use super::names::{class_label, method_label};
use super::{Finding, Phase, Rule, dependencies};
use crate::classfile::Flags;
use crate::classfile::descriptor::dotted;
use crate::vm::load::ModuleId;
use crate::vm::{Class, MemberId, Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "illegal-access",
    phase: Phase::Link,
    summary: "the code uses a class or member that it has no access to",
    text: "\
The JVM throws `IllegalAccessError`: a class or member is less visible than it was at compile time, a field
has become final, or a module does not export the package or is not read. `setAccessible` on a member of a
package that is not open throws `InaccessibleObjectException`.",
    example: r#"
# The deployed version has made the method protected.
build cache-1:
build cache-2:
build app: cache-1
run: app cache-2
expect: error illegal-access
jvm: throws java.lang.IllegalAccessError: class Main tried to access protected method 'void cache.Cache.evict()' (Main and cache.Cache are in unnamed module of loader 'app')

-- cache-1/cache/Cache.java --
package cache;

public class Cache {
    public void evict() {}
}
-- cache-2/cache/Cache.java --
package cache;

public class Cache {
    protected void evict() {}
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        new cache.Cache().evict(); // here
    }
}
"#,
    fix: "\
Run with the version that the code was compiled against. For a module's internals, move to its public API, or
give `java` the `--add-exports` or `--add-opens` flag that the finding spells out.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let member_label = |member| match member {
        MemberId::Field(field) => format!("{}.{}", class_label(&vm.class(field.class).name), vm.field(field).name()),
        MemberId::Method(method) => method_label(vm, method),
    };
    let hidden = |what: String, flags: Flags, user: &str| {
        format!("{what} is {}, so {} may not use it", visibility(flags), class_label(user))
    };
    let (changed, summary) = match *thrown.root() {
        Thrown::InaccessibleClass { from, class } => {
            let (from, class) = (vm.class(from), vm.element_of(class));
            if class.flags.is_public() {
                return not_exported(vm, from.module, class, finding);
            }
            (class.id, hidden(class_label(&class.name), class.flags, &from.name))
        }
        Thrown::BadSupertype { ref name, supertype, module, .. } => {
            let class = vm.class(supertype);
            if class.flags.is_public() {
                return not_exported(vm, module, class, finding);
            }
            (class.id, hidden(class_label(&class.name), class.flags, name))
        }
        Thrown::InaccessibleField { from, field } => {
            (field.class, hidden(member_label(MemberId::Field(field)), vm.field(field).flags(), &vm.class(from).name))
        }
        Thrown::InaccessibleMethod { from, method } => {
            (method.class, hidden(method_label(vm, method), vm.method(method).flags(), &vm.class(from).name))
        }
        Thrown::FinalFieldWrite { from, field, .. } => {
            let (name, writer) = (member_label(MemberId::Field(field)), method_label(vm, from));
            (field.class, format!("{name} is final, so {writer} may not assign it"))
        }
        Thrown::HiddenImplementation { method, .. } => {
            let (name, flags) = (method_label(vm, method), vm.method(method).flags());
            (method.class, format!("{name} is {}, but is called through an interface", visibility(flags)))
        }
        Thrown::NotOpen { from, member } => {
            let class = vm.class(member.class());
            let (module, package) = (module_name(vm, class.module), dotted(class.package()));
            let to = module_name(vm, vm.class(from).module);
            finding.summary = format!("{module} does not open {package} for reflection on {}", member_label(member));
            finding.note("why", "setAccessible on a member that is not public needs its package to be open");
            finding.help = Some(format!("use a public API, or run with --add-opens {module}/{package}={to}"));
            finding.story = format!("{module}/{package}");
            return;
        }
        _ => return,
    };
    finding.summary = summary;
    dependencies::blame_version(vm, vm.class(changed), finding);
}

fn not_exported(vm: &Vm, from: Option<ModuleId>, class: &Class, finding: &mut Finding) {
    let (name, package) = (class_label(&class.name), dotted(class.package()));
    let (module, to) = (module_name(vm, class.module), module_name(vm, from));
    if !vm.modules.reads(from, class.module) {
        finding.summary = format!("the module {to} does not read {module}, which has {name}");
        finding.help = Some(format!("require it in module-info.java, or run with --add-reads {to}={module}"));
        finding.story = format!("{to}={module}");
        return;
    }
    finding.summary = format!("{name} is in {package}, which the module {module} does not export");
    finding.note("why", "a public class is visible outside its module only if its package is exported");
    finding.help = Some(format!("use a public API, or run with --add-exports {module}/{package}={to}"));
    finding.story = format!("{module}/{package}");
}

/// As the flags of `java` name it.
fn module_name<'a>(vm: &'a Vm, module: Option<ModuleId>) -> &'a str {
    module.map_or("ALL-UNNAMED", |module| &vm.modules.get(module).info.name)
}

fn visibility(flags: Flags) -> &'static str {
    match flags {
        _ if flags.is_private() => "private",
        _ if flags.is_protected() => "protected",
        _ => "package-private",
    }
}

//! `verify-error`: the verifier rejects a class.

use super::names::{class_label, origin_name, site_label};
use super::{Finding, Phase, Rule, dependencies};
use crate::classfile::descriptor::dotted;
use crate::vm::{Thrown, Vm};

pub const RULE: Rule = Rule {
    name: "verify-error",
    phase: Phase::Link,
    summary: "the verifier rejects a class",
    text: "\
The JVM throws `VerifyError` when the class is first used, whether or not the faulty method runs. Either a
type is no longer a subtype of what the code uses it as, or a tool has rewritten the bytecode wrongly.",
    example: r#"
# In the deployed version of the library, an Admin is no longer a User.
build users-1:
build users-2:
build app: users-1
run: app users-2
expect: error verify-error
jvm: throws java.lang.VerifyError: Bad return type

-- users-1/User.java --
public class User {}
-- users-1/Admin.java --
public class Admin extends User {}
-- users-2/User.java --
public class User {}
-- users-2/Admin.java --
public class Admin {}
-- app/Login.java --
class Login {
    User root() { return new Admin(); } // here
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) {
        new Login(); // here
    }
}
"#,
    fix: "\
Compile against the versions that the program runs with. If a tool rewrote the class, upgrade it, or have it
compute stack map frames.",
};

pub(super) fn explain(vm: &Vm, thrown: &Thrown, finding: &mut Finding) {
    let Thrown::Verify { site, message } = thrown.root() else { return };
    let class = vm.class(site.method.class);
    let (name, jar) = (class_label(&class.name), origin_name(vm, class.origin));
    finding.summary = format!("{name} in {jar} fails verification: {}", message.lines().next().unwrap_or_default());
    finding.note("why", format!("the verifier rejects {}, and with it the whole class", site_label(vm, *site)));
    finding.help = Some(match message.to_lowercase().replace(' ', "").contains("stackmap") {
        true => format!("if a tool rewrote {name}, have it compute stack map frames; else compile {name} again"),
        false => format!("compile {name} against the versions that it runs with"),
    });
    finding.story = dotted(&class.name);
    dependencies::introduce(vm, class.origin, finding);
}

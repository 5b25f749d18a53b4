//! `unconstructed-read`: a superclass constructor calls an override that reads a field too early.

use super::names::{class_label, method_label, site_label};
use super::{Finding, Phase, Rule, construction};
use crate::analysis::construct::DefaultRead;
use crate::vm::{ClassId, MethodId, Vm};

pub const RULE: Rule = Rule {
    name: "unconstructed-read",
    phase: Phase::Construct,
    summary: "a superclass constructor calls an override that reads a field not assigned yet",
    text: "\
A superclass's constructor runs before the subclass's field initializers. An override that it calls sees 0 or
null in those fields, final ones too. An override that tests the field first is not reported.",
    example: r#"
# The override runs before its list is made.
expect: error|warning unconstructed-read
jvm: throws java.lang.NullPointerException: Cannot invoke "java.util.List.add(Object)" because "this.history" is null

-- app/Sensor.java --
abstract class Sensor {
    Sensor() { calibrate(); }

    abstract void calibrate();
}
-- app/Thermometer.java --
import java.util.ArrayList;
import java.util.List;

class Thermometer extends Sensor {
    private final List<String> history = new ArrayList<>();

    @Override
    void calibrate() {
        history.add("calibrated"); // here
    }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) { new Thermometer(); }
}
"#,
    fix: "\
Pass the value to the superclass's constructor, or make the call after construction, in a factory method.",
};

/// An instance of `class` meets `read` while a supertype's `constructor` runs.
pub(super) fn finding(vm: &Vm, class: ClassId, read: &DefaultRead, constructor: MethodId) -> Finding {
    let (parent, owner) =
        (class_label(&vm.class(constructor.class).name), class_label(&vm.class(read.field.class).name));
    let summary =
        |field: &str, default: &str| format!("{field} is still {default} when {parent}'s constructor leads here");
    let mut finding = construction::at_read(vm, &RULE, read, summary);
    let call = read.trace.iter().position(|site| site.method == constructor).unwrap_or(0);
    let below = read.trace[..call].iter().rev().map(|site| method_label(vm, site.method));
    let path: Vec<String> = [site_label(vm, read.trace[call])].into_iter().chain(below).collect();
    let instance = class_label(&vm.class(class).name);
    let is_its_own = read.field.class == constructor.class;
    let order = if is_its_own {
        "makes the call before it assigns the field".to_owned()
    } else {
        format!("runs before {owner} assigns its fields")
    };
    finding.note("why", format!("in a new {instance}, {parent}'s constructor {order}"));
    finding.note("path", path.join(" > "));
    construction::relate(vm, read.trace[call], format!("{parent}'s constructor makes the call here"), &mut finding);
    finding.help = Some(match vm.class(constructor.class).own {
        true if is_its_own => "assign the field first, or make that call after construction".to_owned(),
        true => format!("pass the value to {parent}'s constructor, or make that call after construction"),
        false => format!("test the field here, and do the work again at the end of {owner}'s constructor"),
    });
    finding
}

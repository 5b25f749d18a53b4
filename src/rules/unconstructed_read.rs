//! `unconstructed-read`: a superclass constructor calls an override that reads a field too early.

use super::{Phase, Rule};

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

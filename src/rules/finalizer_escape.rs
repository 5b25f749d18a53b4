//! `finalizer-escape`: `finalize` meets a half-built object, or keeps objects alive.

use super::{Phase, Rule};

pub const RULE: Rule = Rule {
    name: "finalizer-escape",
    phase: Phase::Construct,
    summary: "`finalize` uses a half-built object, revives its object, or makes another",
    text: "\
An object is finalized even if its constructor threw, once `Object`'s constructor has run, and `finalize` then
sees null in the fields that were not assigned. A `finalize` that stores `this` brings a dead object back,
never to be finalized again; one that makes a new instance keeps its class from dying out.",
    example: r#"
# The finalizer makes a dead object reachable again.
expect: warning finalizer-escape
jvm: prints revived

-- app/Lease.java --
class Lease {
    static volatile Lease spare;

    @Override
    protected void finalize() {
        spare = this; // here
    }
}
-- app/Main.java --
public class Main {
    public static void main(String[] args) throws Exception {
        new Lease();
        while (Lease.spare == null) {
            System.gc();
            Thread.sleep(20);
        }
        System.out.println("revived");
    }
}
"#,
    fix: "\
Replace `finalize` with `AutoCloseable` or `java.lang.ref.Cleaner`. Until then, test each field for null, or
check the arguments before `Object`'s constructor runs, in the arguments of `this(...)`.",
};

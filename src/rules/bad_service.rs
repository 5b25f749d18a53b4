//! `bad-service`: a service file lists a provider that cannot be used.

use super::{Phase, Rule};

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

//! `META-INF/MANIFEST.MF`, as the JAR File Specification describes it.

type Section = Vec<(String, String)>;

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    /// The main section, and then those for single entries and packages.
    sections: Vec<Section>,
}

impl Manifest {
    pub const PATH: &str = "META-INF/MANIFEST.MF";

    pub fn parse(bytes: &[u8]) -> Manifest {
        // A long line may be folded in the middle of a character, so unfold before decoding.
        let mut unfolded = Vec::with_capacity(bytes.len());
        for line in bytes.split(|&byte| byte == b'\n') {
            for line in line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r') {
                match line.strip_prefix(b" ") {
                    Some(rest) => unfolded.extend(rest),
                    None => unfolded.extend(b"\n".iter().chain(line)),
                }
            }
        }
        let section = |text: &str| {
            let pairs = text.lines().filter_map(|line| line.split_once(": "));
            pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
        };
        Manifest { sections: String::from_utf8_lossy(&unfolded).split("\n\n").map(section).collect() }
    }

    /// An attribute of the main section.
    pub fn get(&self, name: &str) -> Option<&str> {
        value(self.sections.first()?, name)
    }

    /// The entries that have a section.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.sections.iter().skip(1).filter_map(|section| value(section, "Name"))
    }

    /// An attribute of the section for one entry, such as `com/acme/`.
    pub fn get_for(&self, entry: &str, name: &str) -> Option<&str> {
        value(self.sections.iter().skip(1).find(|section| value(section, "Name") == Some(entry))?, name)
    }
}

fn value<'a>(section: &'a Section, name: &str) -> Option<&'a str> {
    section.iter().rfind(|pair| pair.0.eq_ignore_ascii_case(name)).map(|pair| pair.1.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unfolds_lines_and_keeps_sections_apart() {
        let manifest = Manifest::parse(b"Class-Path: a.jar caf\xc3\r\n \xa9.jar\r\n\r\nName: p/\r\nSealed: true\r\n");
        assert_eq!(manifest.get("class-path"), Some("a.jar caf\u{e9}.jar"));
        assert_eq!(manifest.get("Sealed"), None);
        assert_eq!(manifest.get_for("p/", "Sealed"), Some("true"));
    }
}

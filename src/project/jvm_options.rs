//! The flags of `java` that bear on class loading. All others are ignored.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::classfile::descriptor::{internal, package_of};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JvmOptions {
    pub properties: BTreeMap<String, String>,
    pub add_exports: Vec<Grant>,
    pub add_opens: Vec<Grant>,
    pub add_modules: Vec<String>,
    /// A module, and one that it reads or `ALL-UNNAMED`.
    pub add_reads: Vec<(String, String)>,
    pub limit_modules: Vec<String>,
    /// Whether `--illegal-access` opens the packages that JDK 8 had, if it is given.
    pub permits_illegal_access: Option<bool>,
    pub enable_preview: bool,
    pub skips_verification: bool,
    /// What `-Xbootclasspath/a` gives to the bootstrap loader.
    pub boot_class_path: Vec<PathBuf>,
    /// Each entry of `--patch-module`, with its module.
    pub patches: Vec<(String, PathBuf)>,
    /// The jars of `-javaagent`, which join the application loader's class path.
    pub agents: Vec<String>,
    /// Each `-ea` or `-da` in order: what follows its colon, in internal form, and whether it enables.
    assertions: Vec<(String, bool)>,
}

/// `MODULE/PACKAGE=TARGET`, with the package in internal form.
#[derive(Clone, Debug, PartialEq)]
pub struct Grant {
    pub module: String,
    pub package: String,
    /// A module's name, or `ALL-UNNAMED`.
    pub target: String,
}

impl JvmOptions {
    pub fn parse(arguments: &[String]) -> JvmOptions {
        let mut options = JvmOptions::default();
        let mut arguments = arguments.iter().map(String::as_str);
        while let Some(argument) = arguments.next() {
            if let Some(property) = argument.strip_prefix("-D") {
                let (key, value) = property.split_once('=').unwrap_or((property, ""));
                options.properties.insert(key.to_owned(), value.to_owned());
                continue;
            }
            let (flag, value) = argument.split_once(['=', ':', ' ']).unwrap_or((argument, ""));
            let mut operand = || if value.is_empty() { arguments.next().unwrap_or_default() } else { value };
            match flag {
                "--add-exports" => options.add_exports.extend(grants(operand())),
                "--add-opens" => options.add_opens.extend(grants(operand())),
                "--add-modules" => options.add_modules.extend(operand().split(',').map(str::to_owned)),
                "--add-reads" => {
                    let (module, targets) = operand().split_once('=').unwrap_or_default();
                    options.add_reads.extend(targets.split(',').map(|target| (module.into(), target.into())));
                }
                "--patch-module" => {
                    let (module, list) = operand().split_once('=').unwrap_or_default();
                    options.patches.extend(std::env::split_paths(list).map(|path| (module.to_owned(), path)));
                }
                "--limit-modules" => options.limit_modules.extend(operand().split(',').map(str::to_owned)),
                "--illegal-access" => options.permits_illegal_access = Some(value != "deny"),
                "-noverify" => options.skips_verification = true,
                "-Xverify" => options.skips_verification = value == "none",
                "-XX" if value.ends_with("BytecodeVerificationRemote") => {
                    options.skips_verification = value.starts_with('-');
                }
                "-Xbootclasspath/a" => options.boot_class_path.extend(std::env::split_paths(value)),
                "--enable-preview" => options.enable_preview = true,
                "-javaagent" => options.agents.extend(value.split('=').next().map(str::to_owned)),
                "-ea" | "-enableassertions" => options.assertions.push((internal(value), true)),
                "-da" | "-disableassertions" => options.assertions.push((internal(value), false)),
                _ => {}
            }
        }
        options
    }

    /// Where the list of paths starts in an argument that ends with one.
    pub(super) fn start_of_path_list(argument: &str) -> Option<usize> {
        let of_patch = || Some(argument.strip_prefix("--patch-module=")?.split_once('=')?.1);
        argument.strip_prefix("-Xbootclasspath/a:").or_else(of_patch).map(|list| argument.len() - list.len())
    }

    /// Whether `assert` runs in a class outside the JDK: the most specific flag decides.
    pub fn asserts_in(&self, class: &str) -> bool {
        let last = |scope: &str| self.assertions.iter().rfind(|flag| flag.0 == scope).map(|flag| flag.1);
        let packages = std::iter::successors(Some(package_of(class)), |package| Some(package.rsplit_once('/')?.0));
        let by_package = || packages.into_iter().find_map(|package| last(&format!("{package}///")));
        last(class).or_else(by_package).or_else(|| last("")).unwrap_or(false)
    }
}

fn grants(text: &str) -> Vec<Grant> {
    let Some(((module, package), targets)) =
        text.split_once('=').and_then(|(from, to)| Some((from.split_once('/')?, to)))
    else {
        return Vec::new();
    };
    let grant = |target: &str| Grant { module: module.into(), package: internal(package), target: target.into() };
    targets.split(',').map(grant).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(arguments: &[&str]) -> JvmOptions {
        JvmOptions::parse(&arguments.iter().map(|&argument| argument.to_owned()).collect::<Vec<_>>())
    }

    #[test]
    fn takes_an_operand_joined_or_apart() {
        let joined = parse(&["--add-opens=java.base/java.lang=ALL-UNNAMED", "-Xmx1g"]);
        assert_eq!(joined, parse(&["--add-opens", "java.base/java.lang=ALL-UNNAMED"]));
        assert_eq!(joined.add_opens[0].package, "java/lang");
    }

    #[test]
    fn the_most_specific_assertion_flag_decides() {
        let options = parse(&["-ea", "-da:a.b...", "-ea:a.b.c.Loud"]);
        assert!(options.asserts_in("a/Other"));
        assert!(!options.asserts_in("a/b/c/Quiet"));
        assert!(options.asserts_in("a/b/c/Loud"));
    }
}

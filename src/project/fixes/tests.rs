use super::*;

/// Writes `before`, in which `^` marks the declaration, and checks the fixed text with both line endings.
fn check(name: &str, before: &str, after: &str, make: impl Fn(&Program, Dependency) -> Option<Fix>) {
    for (mark, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let folder = tempfile::tempdir().unwrap();
        let (file, before) = (folder.path().join(name), before.replace('\n', ending));
        std::fs::write(&file, format!("{mark}{}", before.replace('^', ""))).unwrap();
        let text = Text::read(&file).unwrap();
        let dependency = Dependency {
            group: "g".into(),
            artifact: "a".into(),
            version: "1".into(),
            scope: if is_pom(&file) { "provided" } else { "compileOnly" }.into(),
            declared: before.replace('\r', "").find('^').map(|offset| text.range(offset..offset)),
            ..Dependency::default()
        };
        let program = Program { build_file: Some(file.clone()), settings_file: file, ..Program::default() };
        let mut fixed = text.content.replace('\n', ending);
        if let Some(Fix { range, replacement, .. }) = make(&program, dependency) {
            let [start, end] = [range.start, range.end].map(|position| text.offset(position).unwrap());
            let [head, tail] = [&text.content[..start], &text.content[end..]].map(|part| part.replace('\n', ending));
            fixed = head + &replacement + &tail;
        }
        assert_eq!(fixed, after.replace('\n', ending));
    }
}

#[test]
fn puts_a_dependency_on_the_run_time_class_path() {
    let check = |name, before, after| check(name, before, after, |_, dependency| to_runtime(&dependency));
    check(
        "pom.xml",
        "<p><!-- é -->\n<dependency>^<scope>provided</scope></dependency></p>",
        "<p><!-- é -->\n<dependency><scope>compile</scope></dependency></p>",
    );
    check(
        "pom.xml",
        "<dependency>\n\t<artifactId>^a</artifactId>\n</dependency>",
        "<dependency>\n\t<artifactId>a</artifactId>\n\t<scope>compile</scope>\n</dependency>",
    );
    check("build.gradle", "\n  compileOnly '^g:a:1' // why\n", "\n  implementation 'g:a:1' // why\n");
    check("build.gradle.kts", "compileOnly(\n  ^libs.a\n)", "implementation(\n  libs.a\n)");
    check("build.gradle", "compileOnly 'x:y:1'\ndef a = '^g:a:1'", "compileOnly 'x:y:1'\ndef a = 'g:a:1'");
}

#[test]
fn adds_a_dependency() {
    let check = |name, before, after| check(name, before, after, |program, it| add_dependency(program, &it));
    check(
        "pom.xml",
        "<project>\n <name/>\n</project>",
        "<project>\n <name/>\n <dependencies>\n  <dependency>\n   <groupId>g</groupId>\n   <artifactId>a</artifactId>\n   \
         <version>1</version>\n  </dependency>\n </dependencies>\n</project>",
    );
    check("build.gradle", "dependencies {\n\tapi x\n}\n", "dependencies {\n\timplementation 'g:a:1'\n\tapi x\n}\n");
    check("build.gradle.kts", "x()\n", "x()\n\ndependencies {\n    implementation(\"g:a:1\")\n}\n");
}

#[test]
fn changes_a_version() {
    let check = |name, before, after| {
        check(name, before, after, |program, running| {
            let wanted = Dependency { version: "2".into(), ..running.clone() };
            let entries = vec![PathEntry { dependency: Some(running), ..PathEntry::new(Path::new("a.jar"), false) }];
            let loaders = vec![crate::project::LoaderSpec { entries, ..Default::default() }];
            use_version(&Program { loaders, ..program.clone() }, &wanted)
        })
    };
    check("pom.xml", "<dependency>^<version>1</version></dependency>", "<dependency><version>2</version></dependency>");
    check(
        "pom.xml",
        "<p><properties><v>1</v></properties>\n<dependency>^<version>${v}</version></dependency></p>",
        "<p><properties><v>2</v></properties>\n<dependency><version>${v}</version></dependency></p>",
    );
    check("build.gradle", "api '^g:a1:1!!' // 1", "api 'g:a1:2!!' // 1");
    check("libs.versions.toml", "a = ^\"1\"", "a = \"2\"");
    check("build.gradle", "api \"^g:a:$v1\"", "api \"g:a:$v1\"");
}

#[test]
fn removes_an_exclusion() {
    let check = |name, before, after| check(name, before, after, |_, it| remove_exclusion(it.declared.as_ref()?, &it));
    check("pom.xml", "<d>\n <exclusions>\n  <exclusion>^</exclusion>\n </exclusions>\n</d>", "<d>\n</d>");
    check("pom.xml", "<e>\n <exclusion/>\n <exclusion>^</exclusion>\n</e>", "<e>\n <exclusion/>\n</e>");
    check("build.gradle", "api(x) {\n  exclude group: '^g'\n}\n", "api(x) {\n}\n");
    check("build.gradle.kts", "api(x) { exclude(module = \"^a\") }\n", "api(x) {  }\n");
    check("build.gradle", "all*.exclude group: '^g'\n", "all*.exclude group: 'g'\n");
}

#[test]
fn extends_the_settings() {
    let supplied = |before, after| check("dryload.toml", before, after, |program, _| supply(program, "g:a"));
    supplied("tests = true # x\n[[ignore]]\n", "tests = true # x\nsupplied = [\"g:a\"]\n[[ignore]]\n");
    supplied("supplied = [\n  'x', # y\n]\n", "supplied = [\n  'x', \"g:a\", # y\n]\n");
    supplied("supplied = 'x'\n", "supplied = ['x', \"g:a\"]\n");
}

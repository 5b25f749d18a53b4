//! The roots and the guards that frameworks add and no bytecode shows, as data.

use std::sync::Arc;

use super::Cause;
use super::graph::{Graph, Node, NodeId, Strength};
use super::members::{Members, list_members};
use super::scan::Scan;
use super::services::{BadProvider, ProviderFault, listed};
use crate::classfile::descriptor::{self, internal, simple_name};
use crate::classfile::{Annotation, ClassFile, ElementValue};
use crate::classpath::lines;
use crate::vm::load::LoaderId;
use crate::vm::{Class, Method, Thrown, Vm};

pub struct Framework {
    pub name: &'static str,
    /// It starts when one of these classes is initialized. With none, the host starts it.
    triggers: &'static [&'static str],
    index: Index,
    role: Role,
}

/// Where a framework finds its classes.
enum Index {
    /// A resource with one name a line.
    Lines(&'static str),
    /// A properties file of lists of names: those under this key, or with `None` all.
    Properties(&'static str, Option<&'static str>),
    /// The text of each such element in an XML resource.
    Xml(&'static str, &'static str),
    /// Own classes that have one of these annotations, directly or through another.
    Annotated(&'static [&'static str]),
}

#[derive(PartialEq)]
enum Role {
    /// Inspected and made at start-up, where one that fails stops the program.
    Component,
    /// The same, but one that cannot be loaded is left out without a word.
    DroppedComponent,
    /// Made if something asks for it.
    OnDemand,
}

const BOOT: &[&str] = &["org/springframework/boot/SpringApplication"];
const SPRING_COMPONENT: &[&str] = &["org/springframework/stereotype/Component"];
const SPRING_FACTORIES: &str = "META-INF/spring.factories";

pub const FRAMEWORKS: [Framework; 7] = [
    Framework {
        name: "Spring's component scan",
        triggers: &[BOOT[0], "org/springframework/context/support/AbstractApplicationContext"],
        index: Index::Annotated(SPRING_COMPONENT),
        role: Role::Component,
    },
    Framework {
        name: "Spring Boot's auto-configuration",
        triggers: BOOT,
        index: Index::Lines("META-INF/spring/org.springframework.boot.autoconfigure.AutoConfiguration.imports"),
        role: Role::Component,
    },
    Framework {
        name: "Spring Boot 2's auto-configuration",
        triggers: BOOT,
        index: Index::Properties(
            SPRING_FACTORIES,
            Some("org.springframework.boot.autoconfigure.EnableAutoConfiguration"),
        ),
        role: Role::Component,
    },
    Framework {
        name: "Spring's factories",
        triggers: BOOT,
        index: Index::Properties(SPRING_FACTORIES, None),
        role: Role::OnDemand,
    },
    Framework {
        name: "Sisu",
        triggers: &["org/eclipse/sisu/space/SpaceModule"],
        index: Index::Lines("META-INF/sisu/javax.inject.Named"),
        role: Role::DroppedComponent,
    },
    Framework {
        name: "Plexus",
        triggers: &["org/codehaus/plexus/DefaultPlexusContainer"],
        index: Index::Xml("META-INF/plexus/components.xml", "implementation"),
        role: Role::OnDemand,
    },
    Framework {
        name: "the servlet container",
        triggers: &[],
        index: Index::Annotated(&[
            "jakarta/servlet/annotation/WebServlet",
            "jakarta/servlet/annotation/WebFilter",
            "jakarta/servlet/annotation/WebListener",
            "javax/servlet/annotation/WebServlet",
            "javax/servlet/annotation/WebFilter",
            "javax/servlet/annotation/WebListener",
        ]),
        role: Role::Component,
    },
];

/// Conditions that a class path decides: the annotation's simple name, its elements that name
/// classes, and whether those must be there. A bean of an absent class cannot exist either.
const CLASS_CONDITIONS: [(&str, &[&str], bool); 5] = [
    ("ConditionalOnClass", &["value", "name"], true),
    ("ConditionalOnMissingClass", &["value"], false),
    ("ConditionalOnBean", &["value", "type"], true),
    ("ConditionalOnSingleCandidate", &["value", "type"], true),
    ("Requires", &["classes"], true),
];
/// Annotations whose name starts like this make a class or a method depend on the configuration.
const OTHER_CONDITIONS: [&str; 2] = ["Conditional", "Profile"];
/// Annotations whose classes become components too.
const IMPORTS: [&str; 2] = ["Import", "EnableConfigurationProperties"];
/// Annotations that make the container call a method while it starts.
const CALLED_AT_START: [&str; 6] = ["Bean", "Autowired", "Inject", "PostConstruct", "Provides", "EventListener"];
const MAX_META_DEPTH: u8 = 4;
const MAX_NESTING: usize = 16;

impl Framework {
    /// The node that starts it, if the program has one, and the loader that it then searches.
    pub fn trigger_in(&self, vm: &Vm, graph: &Graph) -> Option<(NodeId, LoaderId)> {
        let loader = vm.program_loaders().last()?.id;
        let started = |name: &&str| graph.find(Node::Init(vm.load(loader, name).ok()?));
        Some((if self.triggers.is_empty() { NodeId::ROOT } else { self.triggers.iter().find_map(started)? }, loader))
    }

    pub fn scan(&self, vm: &Vm, loader: LoaderId) -> Scan {
        let mut scan = Scan::default();
        let (resource, names) = match self.index {
            Index::Lines(resource) => (resource, listed(vm, loader, resource, lines)),
            Index::Properties(resource, key) => {
                (resource, listed(vm, loader, resource, |text| property_values(text, key)))
            }
            Index::Xml(resource, element) => {
                (resource, listed(vm, loader, resource, |text| element_texts(text, element)))
            }
            Index::Annotated(wanted) => {
                if wanted.iter().any(|annotation| vm.locate(loader, annotation).is_some()) {
                    for (name, loader, _) in vm.own_classes() {
                        add_component(vm, loader, name, Some(wanted), &mut scan);
                    }
                }
                return scan;
            }
        };
        for (provider, listed_in) in names {
            match (&self.role, vm.load(loader, &provider)) {
                (Role::OnDemand, Ok(class)) if is_enabled(vm, vm.class(class)) => {
                    scan.leads(Node::Reflected(class), Strength::Loose)
                }
                (Role::OnDemand, _) => {}
                (Role::DroppedComponent, Err(failure)) if *failure.root() != Thrown::Unknown => {
                    let (service, resource, fault) =
                        (self.name.into(), resource.into(), ProviderFault::Unloadable(failure));
                    let bad =
                        BadProvider { service, provider, loader, listed_in, resource, fault, dropped_silently: true };
                    scan.hazards.push((0, Cause::Provider(Arc::new(bad))));
                }
                _ => add_component(vm, loader, &provider, None, &mut scan),
            }
        }
        scan
    }
}

/// Conditions are read from the class file, before the class is loaded.
fn add_component(vm: &Vm, loader: LoaderId, name: &str, annotated: Option<&[&str]>, scan: &mut Scan) {
    let Some(file) = read(vm, loader, name) else { return };
    let is_marked = |wanted: &[&str]| {
        !file.flags.is_abstract() && annotations(vm, loader, &file, 0, &mut |it| wanted.contains(&it.class))
    };
    if !annotated.is_none_or(is_marked) || !is_file_enabled(vm, loader, name, &file) {
        return;
    }
    let strength = strength_under(&file.annotations());
    match vm.load(loader, name) {
        Ok(class) => scan.leads(Node::Component(class), strength),
        Err(failure) if strength == Strength::Sure => scan.fails(0, failure),
        Err(_) => {}
    }
}

pub fn scan_component(vm: &Vm, class: &Class, scan: &mut Scan) {
    let ancestors = || vm.superclasses(class.id).filter(|class| !class.is_jdk());
    let inspect =
        |class: &Class| Members::ALL_DECLARED.into_iter().try_for_each(|members| list_members(vm, class.id, members));
    if let Err(failure) = ancestors().try_for_each(inspect) {
        return scan.fails(0, failure);
    }
    scan.construction(vm, class);
    for method in ancestors().flat_map(Class::methods).filter(|&method| is_method_enabled(vm, method)) {
        let annotations = method.annotations();
        if annotations.iter().any(|annotation| CALLED_AT_START.contains(&simple_name(annotation.class))) {
            scan.leads(Node::Method(method.id), strength_under(&annotations));
        } else if class.own && !annotations.is_empty() {
            scan.leads(Node::Method(method.id), Strength::Sure);
        }
    }
    for nested in class.file.inner_classes().iter().filter(|inner| inner.outer == Some(&class.name)) {
        add_component(vm, class.loader, nested.name, Some(SPRING_COMPONENT), scan);
    }
    annotations(vm, class.loader, &class.file, 0, &mut |annotation| {
        if IMPORTS.contains(&simple_name(annotation.class)) {
            classes_in(annotation, "value").for_each(|name| add_component(vm, class.loader, &name, None, scan));
        }
        false
    });
}

fn strength_under(annotations: &[Annotation]) -> Strength {
    let is_undecided = |annotation: &Annotation| {
        let name = simple_name(annotation.class);
        OTHER_CONDITIONS.iter().any(|prefix| name.starts_with(prefix))
            && !name.ends_with("Class")
            && !name.ends_with("MissingBean")
    };
    if annotations.iter().any(is_undecided) { Strength::Loose } else { Strength::Sure }
}

/// False if a condition on the class, or on one that encloses it, fails on this class path.
pub fn is_enabled(vm: &Vm, class: &Class) -> bool {
    is_file_enabled(vm, class.loader, &class.name, &class.file)
}

pub fn is_file_enabled(vm: &Vm, loader: LoaderId, name: &str, file: &ClassFile) -> bool {
    let mut enclosing =
        name.rmatch_indices('$').take(MAX_NESTING).filter_map(|(end, _)| read(vm, loader, &name[..end]));
    conditions_hold(vm, loader, &file.annotations())
        && enclosing.all(|outer| conditions_hold(vm, loader, &outer.annotations()))
}

pub fn is_method_enabled(vm: &Vm, method: Method) -> bool {
    conditions_hold(vm, method.class.loader, &method.annotations())
}

fn conditions_hold(vm: &Vm, loader: LoaderId, annotations: &[Annotation]) -> bool {
    annotations.iter().all(|annotation| {
        let Some((_, elements, wanted)) = CLASS_CONDITIONS.iter().find(|it| it.0 == simple_name(annotation.class))
        else {
            return true;
        };
        let mut names = elements.iter().flat_map(|element| classes_in(annotation, element));
        names.all(|name| vm.load(loader, &name).is_ok() == *wanted)
    })
}

/// The classes in an element, whether it has them as literals or as strings.
fn classes_in<'a>(annotation: &'a Annotation, element: &str) -> impl Iterator<Item = String> + use<'a> {
    annotation.values(element).iter().filter_map(|value| match value {
        ElementValue::Class(literal) => descriptor::class_of(literal).map(str::to_owned),
        ElementValue::String(name) => Some(internal(name)),
        _ => None,
    })
}

/// Whether `test` holds for an annotation of the class, or for one on those annotations in turn.
fn annotations(
    vm: &Vm,
    loader: LoaderId,
    file: &ClassFile,
    depth: u8,
    test: &mut dyn FnMut(&Annotation) -> bool,
) -> bool {
    file.annotations().iter().any(|annotation| {
        let meta = (depth < MAX_META_DEPTH).then(|| read(vm, loader, annotation.class)).flatten();
        test(annotation) || meta.is_some_and(|meta| annotations(vm, loader, &meta, depth + 1, test))
    })
}

fn read(vm: &Vm, loader: LoaderId, name: &str) -> Option<Arc<ClassFile>> {
    if let Some(class) = vm.loaded(loader, name) {
        return (!class.is_jdk()).then(|| class.file.clone());
    }
    let (_, origin) = vm.locate(loader, name).filter(|(_, origin)| !origin.is_jdk())?;
    vm.class_file(name, origin).ok()
}

fn property_values(text: &str, wanted: Option<&str>) -> Vec<String> {
    let joined = text.replace("\r\n", "\n").replace("\\\n", "");
    let pairs = joined.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='));
    let lists = pairs.filter(|(key, _)| wanted.is_none_or(|wanted| key.trim() == wanted)).map(|(_, list)| list);
    lists.flat_map(|list| lines(&list.replace(',', "\n"))).collect()
}

fn element_texts(text: &str, element: &str) -> Vec<String> {
    let Ok(document) = roxmltree::Document::parse(text) else { return Vec::new() };
    let elements = document.descendants().filter(|node| node.has_tag_name(element));
    elements.filter_map(|node| Some(node.text()?.trim().to_owned())).collect()
}

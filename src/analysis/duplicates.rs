//! Finds the classes that are in two places with different code.
//!
//! Only packages that two entries share are looked at, and a class is read only if the zip
//! directories do not show the copies to be the same.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::classfile::descriptor::package_of;
use crate::classfile::{ClassFile, Code, Constant, Instruction, Member, Switch};
use crate::classpath::Found;
use crate::vm::Vm;
use crate::vm::load::{Loader, Origin};

/// Constants that lie deeper than this in bootstrap arguments are taken to be equal.
const MAX_NESTING: u8 = 3;

/// One class that a loader finds in two places.
pub struct Duplicate<'a> {
    pub name: &'a str,
    pub winner: Origin,
    pub loser: Origin,
}

/// One list for each pair of places, in class path order. Without `all`, one of the two is own code.
pub fn find<'a>(vm: &'a Vm, all: bool) -> Vec<Vec<Duplicate<'a>>> {
    let slots = |loader: &'a Loader| (0..loader.path.slots().len() as u32).map(move |slot| (loader, slot));
    let slots: Vec<_> = vm.program_loaders().flat_map(slots).collect();
    slots.into_par_iter().flat_map_iter(|(loader, slot)| shadowed_in(vm, loader, slot, all)).collect()
}

fn shadowed_in<'a>(vm: &'a Vm, loader: &'a Loader, slot: u32, all: bool) -> Vec<Vec<Duplicate<'a>>> {
    let entry = &loader.path.slots()[slot as usize].entry;
    let matters = |origin| all || vm.is_own(origin);
    let in_slot = |loader: &Loader, slot| Origin::Path(loader.id, Found { slot, file: 0 });
    let loser_matters = matters(in_slot(loader, slot));
    let is_contested = |package: &&str| {
        let in_loader = |asked: &Loader| {
            let mut rivals = asked.path.slots_with(package).iter().filter(|&&it| asked.id != loader.id || it < slot);
            rivals.any(|&rival| loser_matters || matters(in_slot(asked, rival)))
        };
        loser_matters && vm.modules.owner_of(package).is_some() || vm.search_order(loader.id).any(in_loader)
    };
    let contested: FxHashSet<&str> = entry.folders().filter(is_contested).collect();
    if contested.is_empty() || vm.modules.is_on_module_path(loader.id, slot) {
        return Vec::new();
    }

    let mut by_winner = BTreeMap::<_, Vec<Duplicate>>::new();
    for (file, name) in entry.classes().filter(|(_, name)| contested.contains(package_of(name))) {
        let loser = Origin::Path(loader.id, Found { slot, file });
        let Some((_, winner)) = vm.locate(loader.id, name) else { continue };
        let duplicate = Duplicate { name, winner, loser };
        if winner != loser && (loser_matters || matters(winner)) && duplicate.differs(vm) {
            let place = if let Origin::Path(loader, found) = winner { Some((loader, found.slot)) } else { None };
            by_winner.entry(place).or_default().push(duplicate);
        }
    }
    by_winner.values_mut().for_each(|duplicates| duplicates.sort_by_key(|duplicate| duplicate.name));
    by_winner.into_values().collect()
}

impl Duplicate<'_> {
    fn differs(&self, vm: &Vm) -> bool {
        if let (Origin::Path(one, winner), Origin::Path(other, loser)) = (self.winner, self.loser)
            && vm.loader(one).path.entry(winner).same_file(winner.file, vm.loader(other).path.entry(loser), loser.file)
        {
            return false;
        }
        !self.name.ends_with("package-info")
            && match (vm.class_file(self.name, self.winner), vm.class_file(self.name, self.loser)) {
                (Ok(one), Ok(other)) => one.bytes() != other.bytes() && behaviour(&one) != behaviour(&other),
                _ => true,
            }
    }
}

/// What a class declares and does, without debug information and the order of its constants and members.
fn behaviour(file: &ClassFile) -> Vec<String> {
    let member = |member: &Member| {
        let value = file.attributes_of(member).get("ConstantValue").and_then(|mut reader| reader.u16());
        let mut text = format!("{} {} {:?}", file.name_of(member), file.descriptor_of(member), member.flags);
        text.extend(value.map(|index| constant(file, index, 0)));
        if let Some(code) = file.code(member) {
            text.extend(code.instructions().map(|(_, it)| instruction(file, code, it)));
            let handlers = code.handlers().map(|it| (it.start, it.end, it.target, file.pool.class(it.catch_type)));
            text.extend(handlers.map(|handler| format!("{handler:?}")));
        }
        text
    };
    let mut parts: Vec<String> = file.fields.iter().chain(file.methods.iter()).map(member).collect();
    parts.sort();
    parts.push(format!("{:?} {:?} {:?}", file.flags, file.super_name(), file.interface_names().collect::<Vec<_>>()));
    parts
}

fn instruction(file: &ClassFile, code: Code, instruction: Instruction) -> String {
    use Instruction as I;
    match instruction {
        I::Ldc(index)
        | I::Ldc2(index)
        | I::GetStatic(index)
        | I::PutStatic(index)
        | I::GetField(index)
        | I::PutField(index)
        | I::Invoke(_, index)
        | I::InvokeDynamic(index)
        | I::New(index)
        | I::NewReferenceArray(index)
        | I::MultiNewArray(index, _)
        | I::CheckCast(index)
        | I::InstanceOf(index) => format!("{:?} {}", std::mem::discriminant(&instruction), constant(file, index, 0)),
        I::Switch(pc) => format!("{:?}", Switch::at(code.bytes, pc)),
        other => format!("{other:?}"),
    }
}

fn constant(file: &ClassFile, index: u16, depth: u8) -> String {
    match file.pool.get(index).filter(|_| depth < MAX_NESTING) {
        Some(Constant::String(text)) => format!("{:?}", file.pool.text(text)),
        Some(Constant::Member(member)) => format!("{}.{}{}", member.class, member.name, member.descriptor),
        Some(Constant::MethodHandle(_, member)) => constant(file, member, depth),
        Some(
            Constant::Dynamic { bootstrap, name, descriptor } | Constant::InvokeDynamic { bootstrap, name, descriptor },
        ) => {
            let arguments = file.bootstrap_method(bootstrap).map(|it| it.arguments).unwrap_or_default();
            let arguments: Vec<String> = arguments.into_iter().map(|it| constant(file, it, depth + 1)).collect();
            format!("{name}{descriptor}{arguments:?}")
        }
        other => format!("{other:?}"),
    }
}

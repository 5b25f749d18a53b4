//! Files. None is ever opened: what it holds is unknown, unless the trial takes it to be absent.

use super::{Call, Native, opaque};
use crate::vm::Method;
use crate::vm::init::machine::{Machine, Step, UNSUPPORTED};
use crate::vm::init::run::Input;
use crate::vm::init::value::Value;

const FILE_SYSTEMS: &[&str] = &["sun/nio/fs/LinuxFileSystem", "sun/nio/fs/MacOSXFileSystem"];

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    let takes = |class: &str| method.descriptor().strip_prefix("(L").is_some_and(|rest| rest.starts_with(class));
    Some(match (class, name) {
        ("java/nio/file/FileSystems", "getDefault") => {
            |machine, _| FILE_SYSTEMS.iter().find_map(|class| machine.only_instance(class).ok()).ok_or(UNSUPPORTED)
        }
        ("java/io/FileInputStream" | "java/io/RandomAccessFile", "<init>")
            if takes("java/io/File;") || takes("java/lang/String;") =>
        {
            open
        }
        ("java/util/zip/ZipFile" | "java/util/jar/JarFile", "<init>") => open_archive,
        ("java/io/FileOutputStream", "<init>") => create,
        ("java/io/File", "exists" | "isFile" | "isDirectory" | "canRead") => |m, call| probe(m, call, false.into()),
        ("java/io/File", "list" | "listFiles") => |machine, call| probe(machine, call, Value::Null),
        ("java/io/File", "mkdir" | "mkdirs" | "createNewFile" | "createTempFile" | "renameTo") => create,
        ("java/io/File", "deleteOnExit" | "getCanonicalPath") => opaque,
        ("java/nio/file/Files", _) if takes("java/nio/file/Path;") => match name {
            "exists" | "isRegularFile" | "isDirectory" | "isReadable" => |m, call| probe(m, call, false.into()),
            "notExists" => |machine, call| probe(machine, call, true.into()),
            "lines" | "list" | "newBufferedReader" | "newDirectoryStream" | "newInputStream" | "size" | "walk" => read,
            _ if name.starts_with("read") => read,
            _ => create,
        },
        ("java/nio/file/Files", _) => create,
        _ => return None,
    })
}

/// The path of a string, a `File` or a `Path`, if the trial is without that file.
fn absent_path(machine: &mut Machine, file: Value) -> Step<Option<String>> {
    let path = match file {
        Value::Null => return Err(machine.null_argument()),
        Value::Ref(_) => machine.stringify(file, "L").unwrap_or(None).map(|units| String::from_utf16_lossy(&units)),
        _ => None,
    };
    machine.end_abandonment();
    let is_absent = !machine.environment.has_files && machine.is_absent(&Input::File(path.clone()));
    Ok(is_absent.then(|| path.unwrap_or("<unknown path>".into())))
}

fn open(machine: &mut Machine, call: &Call) -> Step<Value> {
    let is_for_writing = call.arguments.len() == 3 && machine.text(call.at(2)).is_some_and(|mode| mode != "r");
    if is_for_writing {
        return create(machine, call);
    }
    let Some(path) = absent_path(machine, call.at(1))? else { return opaque(machine, call) };
    let reason = if cfg!(windows) { "The system cannot find the file specified" } else { "No such file or directory" };
    Err(machine.raise("java/io/FileNotFoundException", &format!("{path} ({reason})")))
}

fn open_archive(machine: &mut Machine, call: &Call) -> Step<Value> {
    if machine.release() == 8 { open(machine, call) } else { read_at(machine, call, 1) }
}

fn read(machine: &mut Machine, call: &Call) -> Step<Value> {
    read_at(machine, call, 0)
}

fn read_at(machine: &mut Machine, call: &Call, argument: usize) -> Step<Value> {
    let Some(path) = absent_path(machine, call.at(argument))? else { return opaque(machine, call) };
    Err(machine.raise("java/nio/file/NoSuchFileException", &path))
}

fn probe(machine: &mut Machine, call: &Call, if_absent: Value) -> Step<Value> {
    // The files that override the JDK's own tables are taken not to be there.
    let is_for_jdk = machine.nesting.is_initializing && machine.vm.class(machine.root).is_jdk();
    let is_absent = is_for_jdk || absent_path(machine, call.at(0))?.is_some();
    Ok(if is_absent { if_absent } else { machine.fresh_unknown() })
}

fn create(machine: &mut Machine, call: &Call) -> Step<Value> {
    machine.environment.has_files = true;
    opaque(machine, call)
}

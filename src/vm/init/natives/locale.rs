//! Locales, charsets, resource bundles and time zones.
//!
//! The JDK gets a stand-in for the default locale and charset. To other code they are unknown.

use super::{Call, Native, VOID, null, some_object};
use crate::classfile::descriptor::internal;
use crate::vm::Method;
use crate::vm::init::machine::{Machine, NOT_KNOWN, Step, Stop, UNSUPPORTED};
use crate::vm::init::value::{Ref, Value};
use crate::vm::load::LoaderId;

const STRING: &str = "Ljava/lang/String;";

pub fn find(class: &str, name: &str, method: Method) -> Option<Native> {
    Some(match (class, name) {
        ("java/util/Locale", "initDefault") => null,
        ("java/util/Locale", "getDefault") => {
            |machine, _| if machine.caller().is_jdk() { default_locale(machine) } else { Ok(machine.unknown_object()) }
        }
        ("java/util/Locale", "setDefault") => |_, _| Err(Stop::Quit(crate::vm::init::Limit::Unsupported)),
        ("java/nio/charset/Charset", "defaultCharset") => default_charset,
        ("java/nio/charset/Charset", "lookupViaProviders") => |machine, _| {
            let service = machine.vm.class(machine.class_named("java/nio/charset/spi/CharsetProvider")?);
            let names = machine.provider_names(service, LoaderId::APPLICATION)?;
            if names.iter().all(|name| name.starts_with("sun/")) { Ok(Value::Null) } else { Err(NOT_KNOWN) }
        },
        ("java/text/DecimalFormatSymbols", "getInstance") if method.descriptor().starts_with("(L") => {
            |machine, call| {
                machine
                    .construct_named(&call.method.class.name, "(Ljava/util/Locale;)V", &[call.at(0)])
                    .map(Value::from)
            }
        }
        ("java/text/DecimalFormatSymbols", "initialize") => number_symbols,
        ("java/text/NumberFormat", "getInstance") if method.flags().is_private() => number_format,
        ("java/util/Calendar", "getInstance")
        | ("java/util/TimeZone", "getDefault" | "getDefaultRef" | "getTimeZone")
        | ("java/text/DateFormatSymbols", "getInstance" | "getInstanceRef")
        | ("java/time/ZoneId", "systemDefault") => some_object,
        ("java/time/zone/TzdbZoneRulesProvider", "<init>") => time_zones,
        ("java/util/ResourceBundle", "getBundle") => bundle,
        _ => return None,
    })
}

/// Turkish has its own upper case and a decimal comma, so it shows what depends on the locale.
fn default_locale(machine: &mut Machine) -> Step<Value> {
    let given = |key| machine.vm.program.jvm.properties.get(key).map(String::as_str);
    let parts = match given("user.language") {
        Some(language) => [language, given("user.country").unwrap_or_default()],
        None => machine.stand_in(["en", "US"], ["tr", "TR"]),
    };
    if let Some(locale) = machine.environment.locale {
        return Ok(locale.into());
    }
    let parts = parts.map(|part| machine.intern(part));
    let locale = machine.construct_named("java/util/Locale", &format!("({STRING}{STRING})V"), &parts)?;
    Ok((*machine.environment.locale.insert(locale)).into())
}

fn default_charset(machine: &mut Machine, _: &Call) -> Step<Value> {
    let name = match machine.vm.program.jvm.properties.get("file.encoding") {
        Some(given) => given,
        None if machine.release() >= 18 => "UTF-8",
        None if machine.caller().is_jdk() => machine.stand_in("UTF-8", "ISO-8859-1"),
        None => return Ok(machine.unknown_object()),
    };
    let method = format!("java/nio/charset/Charset.forName({STRING})Ljava/nio/charset/Charset;");
    machine
        .call_named(&method, &[machine.intern(name)])
        .map_err(|stop| if let Stop::Throw(_) = stop { NOT_KNOWN } else { stop })
}

/// `Locale.toString`, as in `en_US`.
fn locale_name(machine: &mut Machine, locale: Value) -> Step<String> {
    machine.reference(locale)?;
    machine.stringify(locale, "L")?.map(|units| String::from_utf16_lossy(&units)).ok_or(NOT_KNOWN)
}

/// The locales whose symbols are known here all have these patterns.
fn number_format(machine: &mut Machine, call: &Call) -> Step<Value> {
    const SYMBOLS: &str = "java/text/DecimalFormatSymbols";
    let (pattern, is_integer) = match call.last() {
        Value::Int(0) => ("#,##0.###", false),
        Value::Int(4) => ("#,##0", true),
        _ => return Err(NOT_KNOWN),
    };
    let symbols = machine.construct_named(SYMBOLS, "(Ljava/util/Locale;)V", &[call.at(0)])?;
    let arguments = [machine.intern(pattern), symbols.into()];
    let format = machine.construct_named("java/text/DecimalFormat", &format!("({STRING}L{SYMBOLS};)V"), &arguments)?;
    machine.call_named("java/text/NumberFormat.setParseIntegerOnly(Z)V", &[format.into(), is_integer.into()])?;
    Ok(format.into())
}

/// The real ones come from the locale providers, which need the module system. Other locales stay unknown.
fn number_symbols(machine: &mut Machine, call: &Call) -> Step<Value> {
    let (decimal, grouping) = match &*locale_name(machine, call.at(1))? {
        "" | "en" | "en_US" | "en_GB" => ('.', ','),
        "tr_TR" | "de" | "de_DE" => (',', '.'),
        _ => return Err(NOT_KNOWN),
    };
    let symbols = machine.reference(call.at(0))?;
    let class = machine.object(symbols).class;
    machine.object_mut(symbols).body = machine.opaque_body(class, &[]);
    let characters = [
        ("decimalSeparator", decimal),
        ("groupingSeparator", grouping),
        ("zeroDigit", '0'),
        ("digit", '#'),
        ("patternSeparator", ';'),
        ("minusSign", '-'),
        ("percent", '%'),
    ];
    characters.into_iter().for_each(|(field, symbol)| machine.set(symbols, field, Value::Int(symbol as i32)));
    let not_a_number = if machine.release() == 8 { "\u{fffd}" } else { "NaN" };
    let texts = [("minusSignText", "-"), ("percentText", "%"), ("exponentialSeparator", "E"), ("infinity", "\u{221e}")];
    for (field, text) in texts.into_iter().chain([("NaN", not_a_number)]) {
        machine.set(symbols, field, machine.intern(text));
    }
    machine.set(symbols, "locale", call.at(1));
    Ok(VOID)
}

/// The rules are in a file of the JDK's own.
fn time_zones(machine: &mut Machine, call: &Call) -> Step<Value> {
    let provider = machine.reference(call.at(0))?;
    let stream =
        machine.new_stream(std::fs::read(machine.vm.jdk.library_file("tzdb.dat")).map_err(|_| UNSUPPORTED)?)?;
    let data = machine.construct_named("java/io/DataInputStream", "(Ljava/io/InputStream;)V", &[stream])?;
    let rules = machine.construct_named("java/util/concurrent/ConcurrentHashMap", "()V", &[])?;
    machine.set(provider, "regionToRules", rules.into());
    machine
        .call_named("java/time/zone/TzdbZoneRulesProvider.load(Ljava/io/DataInputStream;)V", &[call.at(0), data.into()])
}

/// Bundles of properties on the class path, found in the default way.
fn bundle(machine: &mut Machine, call: &Call) -> Step<Value> {
    let is_custom = ["$Control;", "/Module;"].iter().any(|class| call.method.descriptor().contains(class));
    if is_custom || machine.caller().is_jdk() || machine.caller().module.is_some() {
        return Err(NOT_KNOWN);
    }
    let (base, default) = (machine.string(call.at(0))?, default_locale(machine)?);
    let given = call.of_type("Ljava/util/Locale;");
    let loader =
        call.of_type("Ljava/lang/ClassLoader;").map_or(Ok(machine.caller().loader), |it| machine.loader_of(it))?;
    let (path, locale) = (internal(&base), locale_name(machine, given.unwrap_or(default))?);
    let mut names = vec![path.clone()];
    for part in locale.split('_').filter(|part| !part.is_empty()) {
        names.push(format!("{}_{part}", names[names.len() - 1]));
    }
    let mut found: Option<Ref> = None;
    let mut is_localized = false;
    for name in &names {
        let file = format!("{name}.properties");
        if locale.contains('#') || machine.vm.locate(loader, name).is_some() {
            return Err(NOT_KNOWN);
        }
        if machine.copies_of(loader, &file)? > 0 {
            let stream = machine.open_resource(loader, &file, 0)?;
            let bundle =
                machine.construct_named("java/util/PropertyResourceBundle", "(Ljava/io/InputStream;)V", &[stream])?;
            machine.set(bundle, "parent", found.map_or(Value::Null, Value::from));
            machine.set(bundle, "name", call.at(0));
            machine.set(bundle, "locale", crate::vm::init::value::UNKNOWN);
            (found, is_localized) = (Some(bundle), *name != path);
        }
    }
    // The default locale has a say, and some locale has a bundle of its own.
    let is_root = given.is_some() && locale.is_empty() && found.is_some();
    if !is_root && (given.is_none() || !is_localized) && has_variants(machine, loader, &path) {
        return Err(NOT_KNOWN);
    }
    if let Some(bundle) = found {
        return Ok(bundle.into());
    }
    let message = machine.new_string(&format!("Can't find bundle for base name {base}, locale {locale}"))?;
    let arguments = [message, call.at(0), machine.intern("")];
    let constructor = format!("({STRING}{STRING}{STRING})V");
    Err(Stop::Throw(machine.construct_named("java/util/MissingResourceException", &constructor, &arguments)?))
}

fn has_variants(machine: &Machine, loader: LoaderId, path: &str) -> bool {
    let (folder, prefix) = (crate::classfile::descriptor::package_of(path), format!("{path}_"));
    machine.vm.search_order(loader).any(|asked| {
        let mut entries = asked.path.slots_with(folder).iter().map(|&slot| &asked.path.slots()[slot as usize].entry);
        entries.any(|entry| entry.files().any(|(_, name)| name.starts_with(&prefix)))
    })
}

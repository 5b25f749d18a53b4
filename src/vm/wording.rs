//! HotSpot's message for each failure, by JDK release.

use std::fmt;

use serde::Serialize;

use super::{Thrown, Vm};
use crate::classfile::descriptor::{dotted, java_method};

/// A throwable as a stack trace shows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Throwable {
    /// A binary name, with dots.
    pub class: String,
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Box<Throwable>>,
}

impl Throwable {
    pub fn new(class: &str, message: impl Into<String>) -> Throwable {
        Throwable { class: dotted(class), message: Some(message.into()), cause: None }
    }

    pub fn caused_by(self, cause: Throwable) -> Throwable {
        Throwable { cause: Some(Box::new(cause)), ..self }
    }
}

impl fmt::Display for Throwable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.class)?;
        self.message.iter().try_for_each(|message| write!(out, ": {message}"))
    }
}

impl Vm<'_> {
    /// What an instruction throws for this failure. `None` if we do not know.
    pub fn throwable(&self, thrown: &Thrown) -> Option<Throwable> {
        let class = thrown.class_name(self.jdk.release)?;
        let member = |class, name: &str| format!("{}.{name}", dotted(&self.class(class).name));
        let message = match thrown.root() {
            Thrown::NoClass { name, .. } => {
                let asked = match thrown {
                    Thrown::InArray { name, cause } if matches!(**cause, Thrown::NoClass { .. }) => name,
                    _ => name,
                };
                let cause = Throwable::new("java/lang/ClassNotFoundException", dotted(name));
                return Some(Throwable::new(class, asked).caused_by(cause));
            }
            Thrown::NoMethod { class, name, descriptor } => {
                format!("'{}'", java_method(&member(*class, name), descriptor))
            }
            Thrown::Security { name, fault, .. } => fault.message(name, self.jdk.release),
            Thrown::Verify { message, .. } | Thrown::Format { message, .. } => message.clone(),
            other => format!("{other:?}"),
        };
        Some(Throwable::new(class, message))
    }

    /// What `Class.forName` or `loadClass` throws for this failure.
    pub fn lookup_throwable(&self, thrown: &Thrown) -> Option<Throwable> {
        match thrown {
            Thrown::NoClass { name, .. } => Some(Throwable::new("java/lang/ClassNotFoundException", dotted(name))),
            Thrown::InArray { cause, .. } => self.lookup_throwable(cause),
            _ => self.throwable(thrown),
        }
    }
}

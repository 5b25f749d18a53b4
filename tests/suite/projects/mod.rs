//! Finding out what a project is: settings, archives, and real builds whose programs are also run.

mod archives;
mod boot;
mod builds;
mod fixture;
mod layouts;
mod settings;

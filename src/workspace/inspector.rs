//! Answers questions about the programs as a pass last saw them.

use std::sync::Arc;

use crate::classpath::Store;
use crate::project::Project;

#[derive(Clone)]
pub struct Inspector {
    project: Arc<Project>,
}

impl Inspector {
    pub(super) fn new(project: Arc<Project>, _store: Arc<Store>) -> Inspector {
        Inspector { project }
    }

    pub fn project(&self) -> &Project {
        &self.project
    }
}

use dryload::cli::{self, Status};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    // A fault of ours has printed its message by now, and means that the check was not made.
    let status = std::panic::catch_unwind(cli::main).unwrap_or(Status::CouldNotCheck);
    std::process::exit(status as i32);
}

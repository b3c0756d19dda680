//! The further exports of the build whose threads share memory. `src/js/linalg/team.ts` is the other side.

use std::sync::LazyLock;
use tilemul_team::{MOST_MEMBERS, Team};

const STACK_BYTES: usize = 1 << 20;

static TEAM: LazyLock<Team> = LazyLock::new(Team::default);

#[link(wasm_import_module = "notes")]
unsafe extern "C" {
    /// This throws. The worker gets back to its event loop, and its instance keeps the thread's stack for later calls.
    safe fn thread_is_ready();
}

/// Makes a thread for each member. WASI's `thread-spawn` hears of each, and a worker starts it when it first joins.
#[unsafe(no_mangle)]
extern "C" fn make_threads() {
    for _ in 0..MOST_MEMBERS {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| thread_is_ready()).expect("there is room");
    }
}

#[unsafe(no_mangle)]
extern "C" fn begin(size: usize) {
    TEAM.begin(size);
}

#[unsafe(no_mangle)]
extern "C" fn want(member: usize, is_wanted: bool) {
    TEAM.want(member, is_wanted);
}

#[unsafe(no_mangle)]
extern "C" fn stop() {
    TEAM.stop();
}

#[unsafe(no_mangle)]
extern "C" fn lead(member: usize) {
    TEAM.lead(member);
}

/// Gives for how many more milliseconds the cores count as crowded.
#[unsafe(no_mangle)]
extern "C" fn end() -> u32 {
    TEAM.end().as_millis() as u32
}

#[unsafe(no_mangle)]
extern "C" fn help(member: usize) {
    TEAM.help(member);
}

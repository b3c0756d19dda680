//! The helpers' loop, and the leader's side of it.

use crate::pace::Pace;
use std::cell::{Cell, RefCell};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

pub const MOST_MEMBERS: usize = 16;
/// Handing out less work than this takes longer than doing it.
const LEAST_WORK: u64 = 1 << 17;
/// A thread polls for this long before it sleeps. The steps of a factorisation follow one another sooner.
const POLLING: Duration = Duration::from_micros(300);
/// A page's own thread may not take the lock that waking needs, so a sleeper looks for its orders this often.
const LONGEST_SLEEP: Duration = Duration::from_millis(20);

type Task<'a> = &'a (dyn Fn(usize) + Sync);

/// Each of these has a cache line to itself.
#[derive(Default)]
#[repr(align(128))]
struct Line<T>(T);

#[derive(Default)]
struct Member {
    thread: OnceLock<Thread>,
    is_wanted: AtomicBool,
}

#[derive(Default)]
struct Tally {
    unfinished: AtomicUsize,
    /// This is the least mean time that a member took over its tasks, in nanoseconds.
    best_pace: AtomicU64,
}

/// The threads that work on one job at a time. Each keeps its number, which is under `MOST_MEMBERS`.
#[derive(Default)]
pub struct Team {
    /// This has a bit for each task that nobody has taken.
    open: Line<AtomicU64>,
    tally: Line<Tally>,
    /// This points to the loop's `Task`, while some of it is unfinished.
    task: Line<AtomicPtr<()>>,
    members: [Member; MOST_MEMBERS],
    size: AtomicUsize,
    leader: AtomicUsize,
    is_crowded: AtomicBool,
    is_over: AtomicBool,
    is_stopped: AtomicBool,
}

thread_local! {
    /// This is empty during a loop, so that a loop within it stays on its thread.
    static LED: Cell<Option<&'static Team>> = const { Cell::new(None) };
    static PACE: RefCell<Pace> = const { RefCell::new(Pace::NEW) };
}

/// Any thread may give these orders, and none of them waits.
impl Team {
    /// Starts a job whose members have numbers under `size`.
    pub fn begin(&self, size: usize) {
        self.size.store(size, SeqCst);
        self.is_over.store(false, SeqCst);
    }

    /// A helper that is no longer wanted leaves after the task in hand.
    pub fn want(&self, member: usize, is_wanted: bool) {
        self.members[member].is_wanted.store(is_wanted, SeqCst);
    }

    /// Has every member trap before its next task.
    pub fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
    }
}

impl Team {
    /// Shares this thread's loops from now until `end`.
    pub fn lead(&'static self, member: usize) {
        self.leader.store(member, SeqCst);
        self.members[member].thread.get_or_init(thread::current);
        LED.set(Some(self));
    }

    /// Gives how much longer the cores count as crowded.
    pub fn end(&self) -> Duration {
        LED.set(None);
        self.is_over.store(true, SeqCst);
        self.wake_helpers();
        PACE.with_borrow(Pace::crowded_for)
    }

    /// Takes tasks until the job ends, or this member is no longer wanted.
    pub fn help(&self, member: usize) {
        let Member { thread, is_wanted } = &self.members[member];
        thread.get_or_init(thread::current);
        let may_leave = || self.is_over.load(SeqCst) || !is_wanted.load(SeqCst);
        while !may_leave() {
            self.take_tasks(member, &may_leave);
            self.wait_until(&|| self.open.0.load(SeqCst) != 0 || may_leave());
        }
    }

    fn wake(&self, member: usize) {
        self.members[member].thread.get().inspect(|thread| thread.unpark());
    }

    fn wake_helpers(&self) {
        let leader = self.leader.load(SeqCst);
        (0..self.size.load(SeqCst)).filter(|&member| member != leader).for_each(|member| self.wake(member));
    }

    fn trap_if_stopped(&self) {
        if self.is_stopped.load(SeqCst) {
            std::process::abort();
        }
    }

    /// Each member first takes the tasks that its number deals it, so that from one loop to the next it finds its data
    /// in its cache.
    fn take_tasks(&self, member: usize, may_leave: &dyn Fn() -> bool) {
        let dealt = (member..u64::BITS as usize).step_by(self.size.load(SeqCst));
        let own = dealt.fold(0u64, |own, index| own | 1 << index);
        let start = Instant::now();
        let mut done = 0;
        loop {
            let open = self.open.0.load(SeqCst);
            if open == 0 || may_leave() {
                break;
            }
            let index = if open & own == 0 { open } else { open & own }.trailing_zeros();
            if self.open.0.fetch_and(!(1 << index), SeqCst) & 1 << index != 0 {
                self.trap_if_stopped();
                // SAFETY: the leader keeps the task alive until this one, which has just been taken, is counted below.
                (unsafe { *self.task.0.load(SeqCst).cast::<Task>() })(index as usize);
                done += 1;
            }
        }
        if done > 0 {
            self.tally.0.best_pace.fetch_min(start.elapsed().as_nanos() as u64 / done as u64, SeqCst);
            if self.tally.0.unfinished.fetch_sub(done, SeqCst) == done {
                self.wake(self.leader.load(SeqCst));
            }
        }
    }

    fn wait_until(&self, condition: &dyn Fn() -> bool) {
        let start = Instant::now();
        while !(0..64).any(|_| condition()) {
            if self.is_crowded.load(SeqCst) || start.elapsed() > POLLING {
                self.trap_if_stopped();
                thread::park_timeout(LONGEST_SLEEP);
            }
        }
    }

    fn share(&self, work: u64, count: usize, task: Task, pace: &mut Pace) {
        let tasks = count.min(u64::BITS as usize);
        let dealt: Task = &|first| (first..count).step_by(tasks).for_each(task);
        let Tally { unfinished, best_pace } = &self.tally.0;
        let start = Instant::now();
        if self.is_crowded.load(SeqCst) != pace.is_crowded() {
            self.is_crowded.store(pace.is_crowded(), SeqCst);
        }
        self.task.0.store(std::ptr::from_ref(&dealt).cast_mut().cast(), SeqCst);
        unfinished.store(tasks, SeqCst);
        best_pace.store(u64::MAX, SeqCst);
        self.open.0.store(u64::MAX >> (u64::BITS as usize - tasks), SeqCst);
        self.wake_helpers();
        self.take_tasks(self.leader.load(SeqCst), &|| false);
        self.wait_until(&|| unfinished.load(SeqCst) == 0);
        pace.record(work, start.elapsed(), Duration::from_nanos(best_pace.load(SeqCst) * tasks as u64));
    }
}

/// Counts the threads that a loop of this much work would be offered to.
#[inline]
pub fn threads(work: u64) -> usize {
    let Some(team) = LED.get().filter(|_| work >= LEAST_WORK) else { return 1 };
    team.trap_if_stopped();
    if PACE.with_borrow_mut(|pace| pace.allows(work)) { team.size.load(SeqCst) } else { 1 }
}

/// Runs a task for each number under `count`. A task must not panic, since others may still use what it borrows.
pub fn each(work: u64, count: usize, task: Task) {
    match LED.get().filter(|_| count > 1 && threads(work) > 1) {
        Some(team) => {
            LED.set(None);
            PACE.with_borrow_mut(|pace| team.share(work, count, task, pace));
            LED.set(Some(team));
        }
        None => (0..count).for_each(task),
    }
}

//! Runs work on small kernels while the fast ones compile. A substitute gives the same bits, and a large shader takes
//! as long to compile as hundreds of calls take to run.

use crate::launcher::{Launcher, Program};
use std::cell::RefCell;
use std::rc::Rc;
use tilemul_host::{Completion, spawn, unreferenced_sleep};
use tilemul_kernel::dispatch::Plan;
use tilemul_kernel::method::Method;
use tilemul_kernel::profile::{Kind, Profile};
use tilemul_kernel::shader::Shader;
use tilemul_kernel::tile::Tile;
use tilemul_kernel::tiles;
use tilemul_ops::operation::{Operands, Operation, Tunable};

/// For long work, a tile that is at hand may be this many times as slow as the default.
const MOST_SLOWDOWN: f64 = 2.0;
/// Even on a phone, this many multiply-adds lose less on the plain tile than they would in waiting for another.
const MOST_PLAIN_WORK: u64 = 1 << 29;
/// A program's next step often needs further shaders, and asks for them within this time.
const LULL_MILLISECONDS: f64 = 50.0;

pub struct Substitutes {
    launcher: Rc<Launcher>,
    /// This ends when all that queued work waits for has compiled.
    awaited: RefCell<Completion>,
    /// These will compile in the background at the next lull.
    postponed: RefCell<Vec<Shader>>,
}

impl Substitutes {
    pub fn new(launcher: Rc<Launcher>) -> Rc<Self> {
        let awaited = RefCell::new(Completion::settled(Ok(())));
        Rc::new(Self { launcher, awaited, postponed: RefCell::default() })
    }

    /// Gives the program that is ready soonest. `plan` is the operation's own.
    pub fn program(self: &Rc<Self>, operation: &dyn Operation, plan: Plan, operands: &Operands) -> Program {
        let gpu = self.launcher.submitter.profile.get();
        let program = match (operation.tunable(), plan.dispatches.first().and_then(|first| first.method)) {
            (Some(tunable), Some(Method::Tiled(default))) if plan.untuned.is_some() => {
                self.on_tile(tunable, default, plan, operands, &gpu)
            }
            _ => self.on_plain_kernel(operation, plan, operands, &gpu),
        };
        if program.is_compiling() {
            let earlier = Some(self.awaited.borrow().clone()).filter(Completion::is_pending);
            self.awaited.replace(Completion::all(earlier.into_iter().chain([program.compiled()]).collect()));
        }
        program
    }

    fn on_plain_kernel(
        self: &Rc<Self>,
        operation: &dyn Operation,
        plan: Plan,
        operands: &Operands,
        gpu: &Profile,
    ) -> Program {
        let is_wanted = |_: &Rc<dyn Operation>| can_compile_ahead(gpu) && !self.is_at_hand(&plan);
        let Some(plain) = operation.plain().filter(is_wanted) else { return self.launcher.compile(plan) };
        let substitute = plain.plan(operands, gpu);
        let fits = substitute.dispatches.iter().all(|dispatch| dispatch.groups <= gpu.limits.max_groups());
        if !fits || !is_brief(&substitute, gpu) {
            return self.launcher.compile(plan);
        }
        self.compile_behind(plan);
        Program { substitute: Some(plain), ..self.launcher.compile(substitute) }
    }

    fn on_tile(
        self: &Rc<Self>,
        operation: &dyn Tunable,
        default: Tile,
        plan: Plan,
        operands: &Operands,
        gpu: &Profile,
    ) -> Program {
        let untuned = plan.untuned;
        let plan_on = |tile| Plan { untuned, ..operation.with_tile(tile).plan(operands, gpu) };
        let has_default = self.is_at_hand(&plan);
        let is_long = plan.work() > gpu.limits.streamed_work();
        let most_time =
            if is_long { MOST_SLOWDOWN * operation.estimate(default, 1.0, operands, gpu) } else { f64::MAX };
        let ranked = tiles::ranked(gpu, &|tile, factor| operation.estimate(tile, factor, operands, gpu));
        let plain = Some(tiles::PLAIN).filter(|&plain| is_brief(&plan, gpu) && gpu.fits(plain) && !gpu.is_routed);
        // With the default at hand, there is no need to rest on a check that may yet fail.
        let is_usable = |other: &Plan| if has_default { self.is_proven(other) } else { self.is_at_hand(other) };
        let at_hand = (ranked.into_iter().filter(|&(_, time)| time <= most_time).map(|(tile, _)| tile))
            .chain(plain.filter(|_| gpu.kind != Kind::Emulated))
            .take_while(|&tile| !has_default || (tile != default && gpu.kind != Kind::Emulated))
            .filter(|&tile| self.launcher.pipelines.has_method(Method::Tiled(tile)))
            .map(|tile| (tile, plan_on(tile)))
            .find(|(_, other)| is_usable(other));
        if !can_compile_ahead(gpu) {
            return self.launcher.compile(at_hand.map_or(plan, |(_, other)| other));
        }

        let quickest = tiles::quickest(gpu);
        let first = plain.filter(|_| plan.work() <= MOST_PLAIN_WORK).unwrap_or(quickest);
        let may_start_small = !has_default && !is_long && ![tiles::PLAIN, first].contains(&default);
        let program = match at_hand.or_else(|| may_start_small.then(|| (first, plan_on(first)))) {
            None => self.launcher.compile(plan),
            Some((tile, substitute)) => {
                // The tuner finds brief work its large tile, so that each new size does not compile one.
                if !is_brief(&plan, gpu) {
                    self.compile_behind(plan);
                } else if tile == tiles::PLAIN {
                    self.compile_behind(plan_on(quickest));
                }
                self.launcher.compile(substitute)
            }
        };
        // A program that has to wait anyway gets a shader for its next size in the same wait.
        if let Some((larger, plain)) = program.is_compiling().then(|| operation.as_if_larger(gpu).zip(plain)).flatten()
        {
            self.launcher.compile(larger.with_tile(plain).plan(operands, gpu));
        }
        program
    }

    fn is_at_hand(&self, plan: &Plan) -> bool {
        plan.shaders().next().is_none_or(|shader| self.launcher.pipelines.is_at_hand(shader))
    }

    fn is_proven(&self, plan: &Plan) -> bool {
        plan.shaders().next().is_none_or(|shader| self.launcher.pipelines.is_proven(shader))
    }

    /// Ends once queued work has waited for no shader for a while. Any other would slow those, even with cores to spare.
    pub async fn lull(&self) {
        loop {
            let latest = self.awaited.borrow().clone();
            let _ = latest.wait().await;
            unreferenced_sleep(LULL_MILLISECONDS).await;
            if self.awaited.borrow().is(&latest) {
                return;
            }
        }
    }

    fn compile_behind(self: &Rc<Self>, plan: Plan) {
        let mut postponed = self.postponed.borrow_mut();
        let is_new = |shader: &Shader| !postponed.contains(shader) && !self.launcher.pipelines.has_shader(shader);
        let Some(shader) = plan.shaders().next().cloned().filter(is_new) else { return };
        postponed.push(shader.clone());
        let substitutes = self.clone();
        spawn(Box::pin(async move {
            substitutes.lull().await;
            let Self { launcher, postponed, .. } = &*substitutes;
            postponed.borrow_mut().retain(|other| *other != shader);
            if !launcher.submitter.pool.is_closed() && launcher.compile(plan).compiled().wait().await.is_ok() {
                launcher.submitter.profile.expire_plans();
            }
        }));
    }
}

/// A software GPU compiles on the page's own cores, and has none to spare.
fn can_compile_ahead(gpu: &Profile) -> bool {
    gpu.kind != Kind::Emulated && !gpu.is_paused
}

fn is_brief(plan: &Plan, gpu: &Profile) -> bool {
    plan.work() <= gpu.kind.first_submit_work()
}

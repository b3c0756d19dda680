//! Makes each variant of a kernel prove itself on this device, since drivers do miscompile.

use crate::buffer::Usage;
use crate::download::Download;
use crate::launcher::{Launcher, Program, Resources};
use tilemul_core::error::{Result, error};
use tilemul_core::layout::{OPERANDS, OUTPUT};
use tilemul_core::memory::zeroed;
use tilemul_core::ranges::CopyRanges;
use tilemul_host::{Completion, HostArray, runtime};
use tilemul_kernel::barrier_probe::barrier_probe;
use tilemul_kernel::method::Method;
use tilemul_ops::operation::KnownAnswer;
use tilemul_rules::free_list::Lifetime;

/// Queues a check of each of a program's kernels that has had none, and adds those not yet passed to `causes`.
pub fn verify(
    launcher: &Launcher,
    program: &Program,
    known_answers: &dyn Fn() -> Vec<KnownAnswer>,
    causes: &mut Vec<Completion>,
) {
    let mut checks = None;
    for (dispatch, pipeline) in program.plan.dispatches.iter().zip(&program.pipelines) {
        if pipeline.verified.borrow().as_ref().is_some_and(Completion::has_succeeded) || pipeline.compiled.has_failed()
        {
            continue;
        }
        // A check that ended in some other failure has shown nothing, and is made again.
        pipeline.verified.borrow_mut().take_if(|check| check.has_failed() && !pipeline.is_wrong.get());
        if pipeline.verified.borrow().is_none() {
            let checks = checks.get_or_insert_with(known_answers);
            let covers = |check: &KnownAnswer| check.plan.shaders().any(|shader| *shader == dispatch.shader);
            if let Some(mut check) = checks.iter().position(covers).map(|index| checks.swap_remove(index)) {
                let probe = check.plan.shaders().find_map(barrier_probe);
                check.plan.dispatches.extend(probe);
                let (program, outcome) = (launcher.compile(std::mem::take(&mut check.plan)), Completion::default());
                for covered in &program.pipelines {
                    covered.verified.borrow_mut().get_or_insert_with(|| outcome.clone());
                }
                outcome.follow(
                    run(launcher, &program, check, dispatch.method)
                        .unwrap_or_else(|error| Completion::settled(Err(error))),
                );
            }
        }
        let outcome = pipeline.verified.borrow().clone();
        causes.extend(outcome.filter(|outcome| !causes.iter().any(|cause| cause.is(outcome))));
    }
}

fn run(launcher: &Launcher, program: &Program, check: KnownAnswer, method: Option<Method>) -> Result<Completion> {
    let (submitter, mut causes) = (launcher.submitter.clone(), Vec::new());
    let (mut buffers, mut result_words) = ([const { None }; OPERANDS], 0);
    for operand in (0..OPERANDS).filter(|&operand| check.operands.get(operand).is_some()) {
        let words = check.contents(operand)?;
        let (values, buffer) = (HostArray::allocate(words.len())?, submitter.acquire_unqueued(words.len() * 4));
        values.set(0, &words);
        causes.push(submitter.write_with_batch(&buffer, values));
        (buffers[operand], result_words) = (Some(buffer), words.len());
    }
    let output = buffers[OUTPUT].as_deref().expect("every operation has a result");
    // A check's values are valid, or else not compared, so nobody reads its flag.
    let flag = submitter.pool.acquire(Usage::Storage, 4, Lifetime::Temporary);
    let resources = Resources { input: &|index| buffers[index].as_deref(), output, error_flag: Some((&flag, 0)) };
    launcher.launch(program, &resources, &mut causes);
    let (mut download, mut result) = (Download::new(&submitter), zeroed(result_words)?);
    download.append(output, 0..result_words);

    let pipelines = program.pipelines.clone();
    Ok(Completion::of(Box::pin(async move {
        submitter.poller.wait(&Completion::all(causes)).await?;
        download
            .receive(&mut |place, memory| memory.gather(&CopyRanges::contiguous(0, place.len()), &mut result[place]))
            .await?;
        if check.is_right(&result)? {
            return Ok(());
        }
        let reason = "it gave a wrong answer to a known case";
        pipelines.iter().for_each(|pipeline| pipeline.is_wrong.set(true));
        match method {
            Some(method) => submitter.profile.retire(method, reason),
            None => runtime().note_fallback(check.name, reason),
        }
        let name = method.map_or(check.name.into(), Method::name);
        Err(error!(GpuError, "the kernel {name} is not trusted on this device: {reason}"))
    })))
}

//! Gathers commands into batches, and sends those to the GPU in order. Nothing reaches WebGPU until a batch is
//! submitted, so that all its calls fall inside one set of error scopes, with no application code between.

use crate::batch::{Batch, Command, Map, copy};
use crate::bind_groups::BindGroups;
use crate::breadcrumbs::{Breadcrumb, Breadcrumbs, RING_BYTES, ring_offset};
use crate::buffer::{Buffer, Usage};
use crate::device::Device;
use crate::poller::Poller;
use crate::pool::{Pool, PooledBuffer};
use crate::raw;
use crate::shared_profile::SharedProfile;
use crate::throughput::Throughput;
use std::cell::{Cell, RefCell};
use std::{ops::Range, rc::Rc, rc::Weak};
use tilemul_host::{Completion, HostArray, spawn};
use tilemul_kernel::uniform::PARAMS_BYTES;
use tilemul_rules::flight::{Flight, Next};
use tilemul_rules::free_list::Lifetime;

/// This many hide the cost of a submit, and are few enough that the GPU starts while the page still queues.
const MAX_COMMANDS: usize = 255;

pub struct Submitter {
    pub device: Rc<Device>,
    pub pool: Rc<Pool>,
    pub poller: Rc<Poller>,
    pub profile: Rc<SharedProfile>,
    breadcrumbs: Breadcrumbs,
    bind_groups: RefCell<BindGroups>,
    batch: RefCell<Batch>,
    flight: RefCell<Flight<Batch, Completion>>,
    is_draining: Cell<bool>,
    throughput: Throughput,
}

impl Submitter {
    pub fn new(device: Rc<Device>, profile: Rc<SharedProfile>) -> Rc<Self> {
        Rc::new_cyclic(|own: &Weak<Self>| {
            let own = own.clone();
            let on_idle = Box::new(move || own.upgrade().iter().for_each(Self::rest));
            Self {
                pool: Pool::new(device.clone(), profile.limits(), on_idle),
                poller: Poller::new(device.clone()),
                breadcrumbs: Breadcrumbs::new(device.clone()),
                throughput: Throughput::new(profile.clone()),
                device,
                profile,
                bind_groups: RefCell::default(),
                batch: RefCell::new(Batch { number: 1, ..Batch::default() }),
                flight: RefCell::default(),
                is_draining: Cell::new(false),
            }
        })
    }

    /// Whether commands that are not yet submitted use the buffer, so that `writeBuffer` would overtake them.
    pub fn is_queued(&self, buffer: &Buffer) -> bool {
        buffer.last_batch.get() > self.flight.borrow().submitted()
    }

    pub fn is_holding(&self) -> bool {
        self.flight.borrow().is_holding()
    }

    /// Gives a storage buffer that may be written at once, ahead of the queued commands.
    pub fn acquire_unqueued(&self, bytes: usize) -> PooledBuffer {
        self.pool.acquire_where(Usage::Storage, bytes, Lifetime::Long, &|buffer| !self.is_queued(buffer))
    }

    /// Gives a staging buffer with room for a copy of the breadcrumbs. It must not return to the pool while it is
    /// mapped, so its reader marks it reusable.
    pub fn staging_for_read(&self, bytes: usize) -> PooledBuffer {
        let mut staging = self.pool.acquire(Usage::Download, ring_offset(bytes) + RING_BYTES, Lifetime::Transfer);
        staging.is_reusable = false;
        staging
    }

    /// Each launch has a slot for its parameters, and one more slot holds the batch's serial number.
    fn params_bytes(&self) -> usize {
        ((MAX_COMMANDS + 1) * PARAMS_BYTES).min(self.profile.limits().max_tensor_bytes())
    }

    /// Adds a command to a batch that has room for it, and gives that batch's completion.
    pub fn record(self: &Rc<Self>, work: u64, command: &mut dyn FnMut(&mut Batch) -> Command) -> Completion {
        let (commands, earlier_work) = {
            let batch = self.batch.borrow();
            (batch.commands.len(), batch.work)
        };
        let is_too_long = earlier_work + work > self.profile.limits().submit_work;
        if is_too_long || commands + 1 >= self.params_bytes() / PARAMS_BYTES {
            self.throughput.is_wanted.update(|is_wanted| is_wanted || is_too_long);
            self.seal();
        }
        let mut batch = self.batch.borrow_mut();
        if batch.commands.is_empty() {
            let submitter = self.clone();
            spawn(Box::pin(async move { submitter.seal() }));
        }
        let command = command(&mut batch);
        batch.commands.push(command);
        batch.work += work;
        batch.completion.clone()
    }

    pub fn clear(self: &Rc<Self>, buffer: &Rc<Buffer>) -> Completion {
        self.record(0, &mut |batch| {
            batch.uses(buffer);
            Command::Clear(buffer.clone())
        })
    }

    /// Spares a small upload error scopes of its own, each of which is a message from the browser.
    pub fn write_with_batch(self: &Rc<Self>, buffer: &Rc<Buffer>, values: HostArray) -> Completion {
        self.record(0, &mut |batch| {
            batch.uses(buffer);
            Command::Write(buffer.clone(), values.clone())
        })
    }

    /// Queues a copy to or from a staging buffer, which is mapped after the submit.
    pub fn transfer(self: &Rc<Self>, staging: &Rc<Buffer>, storage: &Rc<Buffer>, range: Range<usize>) -> Completion {
        self.record(0, &mut |batch| {
            batch.uses(staging);
            batch.uses(storage);
            staging.mapped.take();
            let (staging, storage, bytes) = (staging.clone(), storage.clone(), range.len());
            if staging.usage == Usage::Download {
                batch.wants_proof = true;
                batch.maps.push(Map { buffer: staging.clone(), mode: raw::MAP_READ, bytes });
                Command::Copy { from: storage, from_offset: range.start, to: staging, to_offset: 0, bytes }
            } else {
                batch.maps.push(Map { buffer: staging.clone(), mode: raw::MAP_WRITE, bytes: staging.capacity });
                Command::Copy { from: staging, from_offset: 0, to: storage, to_offset: range.start, bytes }
            }
        })
    }

    /// Gives the elements in each step of a transfer: few enough that the browser copies one step while the page
    /// does the next. The number is even, so that no pair of words is cut.
    pub fn chunk_elements(&self, total: usize) -> usize {
        let room = (self.profile.limits().max_tensor_bytes() - RING_BYTES) / 4;
        (total / 4).next_power_of_two().clamp(1 << 18, 1 << 20).min(room)
    }

    /// Has the launches of the batch that is being gathered run this many times, for timing.
    pub fn repeat_launches(&self, times: usize) {
        self.batch.borrow_mut().reruns = times - 1;
    }

    /// Makes the batch that is being gathered bring back the proofs of all work up to its own.
    pub fn request_proof(&self) -> Completion {
        let mut batch = self.batch.borrow_mut();
        batch.wants_proof = true;
        batch.completion.clone()
    }

    pub fn breadcrumb(self: &Rc<Self>) -> Breadcrumb {
        if self.breadcrumbs.serials.borrow().is_check_due() {
            self.check_now();
        }
        self.breadcrumbs.next()
    }

    /// Ends the batch that is being gathered. It is submitted at once, unless it must wait for a shader, or the GPU
    /// is far behind.
    pub fn seal(self: &Rc<Self>) {
        if self.batch.borrow().is_empty() {
            return;
        }
        let number = self.batch.borrow().number + 1;
        let batch = self.batch.replace(Batch { number, ..Batch::default() });
        let is_urgent = batch.is_urgent;
        self.flight.borrow_mut().hold(batch);
        if self.release(is_urgent).is_some() && !self.is_draining.replace(true) {
            let submitter = self.clone();
            spawn(Box::pin(async move {
                submitter.drain().await;
                submitter.is_draining.set(false);
            }));
        }
    }

    /// Submits everything, whatever is in flight or still compiling.
    pub fn flush(self: &Rc<Self>) {
        self.batch.borrow_mut().is_urgent = true;
        self.seal();
        self.batch.borrow_mut().is_urgent = false;
        self.release(true);
    }

    /// Ends when no batch is held back.
    pub async fn drain(self: &Rc<Self>) {
        while let Some(awaited) = self.release(false) {
            let _ = self.poller.wait(&awaited).await;
        }
    }

    /// Submits the batches that are held, and gives what to wait for if some remain.
    fn release(self: &Rc<Self>, is_urgent: bool) -> Option<Completion> {
        loop {
            let compiling = |batch: &Batch| batch.compiling.iter().find_map(|pipeline| pipeline.compiling());
            let next = self.flight.borrow_mut().next(is_urgent, compiling);
            match next {
                Next::Nothing => return None,
                Next::WaitFor(awaited) => return Some(awaited),
                Next::Submit { batch, is_fenced } => {
                    self.throughput.note_submit(batch.work);
                    self.submit(batch);
                    if is_fenced {
                        let fence = self.device.fence();
                        self.throughput.note_fence(&fence);
                        self.flight.borrow_mut().add_fence(fence);
                    }
                }
            }
        }
    }

    /// Brings the breadcrumbs back by a submit of its own, which overtakes any that are held back.
    fn check_now(self: &Rc<Self>) {
        self.submit(Batch { wants_proof: true, ..Batch::default() });
    }

    fn submit(self: &Rc<Self>, mut batch: Batch) {
        let (device, Breadcrumb { ring, serial, offset, proof }) = (&self.device, self.breadcrumbs.next());
        let serial_offset = batch.params.len();
        batch.params.extend_from_slice(&serial.0.to_le_bytes());
        // Its size never changes, so that the same buffer comes back, and the bind groups with it.
        let params = self.pool.acquire(Usage::Uniform, self.params_bytes(), Lifetime::Long);
        batch.requires(&params.allocated);
        batch.requires(&ring.allocated);
        // These must compile now, in error scopes of their own.
        batch.compiling.iter().for_each(|pipeline| _ = pipeline.objects(device));

        // The ring comes back with a read-back, which spares it a map of its own. No chunk is handed over before
        // it, so it takes the first, and the page copies that while the browser maps the rest.
        let is_checked = batch.wants_proof || self.breadcrumbs.serials.borrow().is_check_due();
        let is_read = |map: &Map| map.mode == raw::MAP_READ;
        let own_staging = (is_checked && !batch.maps.iter().any(is_read)).then(|| self.staging_for_read(0));
        if let Some(staging) = &own_staging {
            staging.mapped.take();
            batch.requires(&staging.allocated);
            batch.maps.push(Map { buffer: Rc::clone(staging), mode: raw::MAP_READ, bytes: 0 });
        }
        let carrier = batch.maps.iter_mut().find(|map| is_read(map)).map(|map| {
            let offset = ring_offset(map.bytes);
            map.bytes = offset + RING_BYTES;
            (map.buffer.clone(), offset)
        });

        let submitted = device.scoped(&mut || {
            let mut encoder = device.inner.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
            device.raw.queue().write_slice(params.as_js(), 0, &batch.params);
            batch.encode(device, &mut self.bind_groups.borrow_mut(), &params, &mut encoder);
            copy(&mut encoder, (&params, serial_offset), (&ring, offset), 4);
            if let Some((staging, offset)) = &carrier {
                copy(&mut encoder, (&ring, 0), (staging, *offset), RING_BYTES);
            }
            device.queue.submit([encoder.finish()]);
            for Map { buffer, mode, bytes } in &batch.maps {
                buffer.mapping().follow(device.track(buffer.raw().map_async(*mode, 0, *bytes)));
            }
        });
        if let Some((staging, offset)) = carrier {
            self.breadcrumbs.serials.borrow_mut().start_check();
            let (submitter, mapped) = (self.clone(), staging.mapping());
            spawn(Box::pin(async move {
                let checks_again = submitter.breadcrumbs.check(serial, &staging, offset, mapped).await;
                if let Some(mut own) = own_staging {
                    own.is_reusable = own.is_sound() && own.unmap().is_ok();
                }
                if checks_again {
                    submitter.check_now();
                }
                if submitter.pool.is_closed() {
                    submitter.rest();
                }
            }));
        }
        batch.prerequisites.push(submitted);
        batch.accepted.follow(Completion::all(batch.prerequisites));
        batch.completion.follow(Completion::all(vec![batch.accepted, proof]));
    }

    /// Gives up the bind groups and the ring of breadcrumbs, or starts the check that must come first.
    fn rest(self: &Rc<Self>) {
        self.bind_groups.borrow_mut().clear();
        let serials = self.breadcrumbs.serials.borrow();
        if !serials.has_unproven() || self.device.alive().is_err() {
            self.breadcrumbs.free_ring();
        } else if serials.has_unchecked() {
            drop(serials);
            self.check_now();
        }
    }

    /// Submits everything, and keeps no more memory. `is_idle` says that nobody awaits a proof.
    pub fn close(self: &Rc<Self>, is_idle: bool) {
        self.flush();
        self.pool.close();
        if is_idle {
            self.breadcrumbs.free_ring();
        }
    }
}

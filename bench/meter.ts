// Measures any library's compute passes and buffers, by wrapping the WebGPU objects that it uses.

const MAX_QUERIES = 4096;

interface Timestamps {
  querySet: GPUQuerySet;
  used: number;
}

const devices = new WeakMap<GPUCommandEncoder, GPUDevice>();
let metered: Map<GPUDevice, Timestamps[]> | undefined;

/** Must come before any library opens a device. */
export function installMeter(): void {
  const { requestDevice } = GPUAdapter.prototype;
  GPUAdapter.prototype.requestDevice = function (descriptor) {
    const requiredFeatures = [...new Set([...(descriptor?.requiredFeatures ?? []), "timestamp-query" as const])];
    return requestDevice.call(this, { ...descriptor, requiredFeatures });
  };
  const { createCommandEncoder } = GPUDevice.prototype;
  GPUDevice.prototype.createCommandEncoder = function (descriptor) {
    const encoder = createCommandEncoder.call(this, descriptor);
    if (metered) devices.set(encoder, this);
    return encoder;
  };
  const { beginComputePass } = GPUCommandEncoder.prototype;
  GPUCommandEncoder.prototype.beginComputePass = function (descriptor) {
    const device = devices.get(this);
    if (!metered || !device) return beginComputePass.call(this, descriptor);
    const sets = metered.get(device) ?? [];
    metered.set(device, sets);
    if ((sets.at(-1)?.used ?? MAX_QUERIES) === MAX_QUERIES)
      sets.push({ querySet: device.createQuerySet({ type: "timestamp", count: MAX_QUERIES }), used: 0 });
    const timestamps = sets.at(-1) as Timestamps;
    const [beginningOfPassWriteIndex, endOfPassWriteIndex] = [timestamps.used++, timestamps.used++];
    const timestampWrites = { querySet: timestamps.querySet, beginningOfPassWriteIndex, endOfPassWriteIndex };
    return beginComputePass.call(this, { ...descriptor, timestampWrites });
  };
}

async function total(device: GPUDevice, { querySet, used }: Timestamps): Promise<number> {
  const resolved = device.createBuffer({
    size: used * 8,
    usage: GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC,
  });
  const readable = device.createBuffer({ size: used * 8, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const encoder = device.createCommandEncoder();
  encoder.resolveQuerySet(querySet, 0, used, resolved, 0);
  encoder.copyBufferToBuffer(resolved, 0, readable, 0, used * 8);
  device.queue.submit([encoder.finish()]);
  await readable.mapAsync(GPUMapMode.READ);
  const nanoseconds = new BigInt64Array(readable.getMappedRange()).reduce(
    (sum, time, index) => sum + (index % 2 ? time : -time),
    0n,
  );
  for (const resource of [resolved, readable, querySet]) resource.destroy();
  return Number(nanoseconds) / 1e6;
}

/** Gives the milliseconds in the compute passes that `body` begins. It must submit them too. */
export async function meter(body: () => Promise<unknown>): Promise<number> {
  const passes = new Map<GPUDevice, Timestamps[]>();
  metered = passes;
  await body().finally(() => {
    metered = undefined;
  });
  if (passes.size === 0) throw new Error("no compute pass ran");
  const totals = await Promise.all([...passes].flatMap(([device, sets]) => sets.map((set) => total(device, set))));
  return totals.reduce((sum, time) => sum + time);
}

/** The most bytes at one time in the buffers that `body` makes. */
export async function peakBytes(body: () => Promise<unknown>): Promise<number> {
  const [{ createBuffer }, { destroy }] = [GPUDevice.prototype, GPUBuffer.prototype];
  const made = new Set<GPUBuffer>();
  let [live, peak] = [0, 0];
  GPUDevice.prototype.createBuffer = function (descriptor) {
    const buffer = createBuffer.call(this, descriptor);
    made.add(buffer);
    live += buffer.size;
    peak = Math.max(peak, live);
    return buffer;
  };
  GPUBuffer.prototype.destroy = function () {
    if (made.delete(this)) live -= this.size;
    return destroy.call(this);
  };
  await body().finally(() => {
    [GPUDevice.prototype.createBuffer, GPUBuffer.prototype.destroy] = [createBuffer, destroy];
  });
  return peak;
}

/** Counts what `body` asks of any device: submits that hold work, new bind groups, and the bytes of new buffers. */
export async function countRequests(body: () => Promise<unknown>) {
  const [{ createBuffer, createBindGroup }, { submit }] = [GPUDevice.prototype, GPUQueue.prototype];
  const counts = { submits: 0, bindGroups: 0, bytes: 0 };
  GPUDevice.prototype.createBuffer = function (descriptor) {
    counts.bytes += descriptor.size;
    return createBuffer.call(this, descriptor);
  };
  GPUDevice.prototype.createBindGroup = function (descriptor) {
    counts.bindGroups++;
    return createBindGroup.call(this, descriptor);
  };
  GPUQueue.prototype.submit = function (commands) {
    counts.submits += Math.min([...commands].length, 1);
    return submit.call(this, commands);
  };
  await body().finally(() => {
    Object.assign(GPUDevice.prototype, { createBuffer, createBindGroup });
    GPUQueue.prototype.submit = submit;
  });
  return counts;
}

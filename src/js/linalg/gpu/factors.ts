// LU factors in f32 on the GPU, and solves with them. linalg/shaders/lu.wgsl has the kernels.
// Nothing here is trusted: the caller checks each solution in f64, so work that is dropped or wrong costs only time.

/** The build sets it to the text of lu.wgsl. */
declare const LU_SHADER: string;

export const BLOCK = 32;
/** WebGPU's globals for these are missing in Node. */
const [MAP_READ, COPY_SRC, COPY_DST, UNIFORM, STORAGE, COMPUTE] = [1, 4, 8, 64, 128, 4];
/** This is the most that WebGPU may ask a uniform's offset to be a multiple of. */
const STEP_BYTES = 256;
/** A submit takes about this many multiply-adds, which a phone does well before its watchdog wakes. */
const SUBMIT_WORK = 2 ** 31;
const MOST_IN_FLIGHT = 3;
/** Each block has a `Step` for each of these. */
const [FACTOR, FORWARD, BACKWARD] = [0, 1, 2];

interface Kernels {
  layout: GPUBindGroupLayout;
  factorPanel: GPUComputePipeline;
  solveBlock: GPUComputePipeline;
  updateRows: GPUComputePipeline;
}

const compiled = new WeakMap<GPUDevice, Promise<Kernels>>();

async function compile(device: GPUDevice): Promise<Kernels> {
  const buffers: GPUBufferBindingLayout[] = [{ hasDynamicOffset: true }, { type: "storage" }, { type: "storage" }];
  const layout = device.createBindGroupLayout({
    entries: buffers.map((buffer, binding) => ({ binding, visibility: COMPUTE, buffer })),
  });
  const [module, whole] = [
    device.createShaderModule({ code: LU_SHADER }),
    device.createPipelineLayout({ bindGroupLayouts: [layout] }),
  ];
  const make = async (entryPoint: string) =>
    device.createComputePipelineAsync({ layout: whole, compute: { module, entryPoint } });
  const [factorPanel, solveBlock, updateRows] = await Promise.all([
    make("factor_panel"),
    make("solve_block"),
    make("update_rows"),
  ]);
  return { layout, factorPanel, solveBlock, updateRows };
}

function kernelsOf(device: GPUDevice): Promise<Kernels> {
  const kernels = compiled.get(device) ?? compile(device);
  compiled.set(device, kernels);
  kernels.catch(() => compiled.delete(device));
  return kernels;
}

export class Factors {
  /** The matrix is padded to whole blocks, and the right-hand sides to whole quads. */
  readonly size: number;
  readonly width: number;
  readonly #columns: number;
  readonly #device: GPUDevice;
  readonly #kernels: Promise<Kernels>;
  readonly #values: GPUBuffer;
  readonly #pivots: GPUBuffer;
  readonly #steps: GPUBuffer;
  readonly #readback: GPUBuffer;

  static fit({ limits }: GPUDevice, n: number, columns: number): boolean {
    return (
      4 * (n + BLOCK) * (n + BLOCK + columns + 4) <= Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize)
    );
  }

  /** The shaders compile while the rows are written. */
  constructor(device: GPUDevice, n: number, columns: number, isDefinite: boolean) {
    const [size, width] = [BLOCK * Math.ceil(n / BLOCK), 4 * Math.ceil(columns / 4)];
    [this.size, this.width, this.#device, this.#kernels] = [size, width, device, kernelsOf(device)];
    this.#columns = columns;
    const steps = new Uint32Array((3 * (size / BLOCK) * STEP_BYTES) / 4);
    for (let corner = 0; corner < size; corner += BLOCK) {
      const [rest, sides] = [
        [corner + BLOCK, size, size - corner - BLOCK],
        [size * size, width, width],
      ];
      for (const kind of [FACTOR, FORWARD, BACKWARD]) {
        const target = (kind === FACTOR ? rest : sides).map((values) => values / 4);
        steps.set([size, corner, ...target, Number(kind === BACKWARD), Number(isDefinite)], offsetOf(corner, kind) / 4);
      }
    }
    this.#values = device.createBuffer({ size: 4 * size * (size + width), usage: STORAGE | COPY_SRC | COPY_DST });
    this.#pivots = device.createBuffer({ size: 4 * (size + 1), usage: STORAGE | COPY_SRC });
    this.#steps = device.createBuffer({ size: steps.byteLength, usage: UNIFORM | COPY_DST });
    this.#readback = device.createBuffer({ size: 4 * (size * width + 1), usage: MAP_READ | COPY_DST });
    device.queue.writeBuffer(this.#steps, 0, steps);
  }

  writeRows(top: number, count: number, rows: Float32Array<ArrayBuffer>): void {
    const { size } = this;
    const n = rows.length / count;
    // The padding is part of an identity matrix.
    const padded = new Float32Array((top + count === n ? size - top : count) * size);
    for (let row = 0; row < count; row++) padded.set(rows.subarray(row * n, (row + 1) * n), row * size);
    for (let row = count; row * size < padded.length; row++) padded[row * size + top + row] = 1;
    this.#device.queue.writeBuffer(this.#values, 4 * top * size, padded);
  }

  async factor(report: (done: number) => void): Promise<void> {
    const [{ size }, inFlight] = [this, [] as Promise<unknown>[]];
    for (let corner = 0; corner < size; ) {
      const corners: number[] = [];
      for (let work = 0; corner < size && work < SUBMIT_WORK; corner += BLOCK) {
        work += BLOCK * size * (size - corner);
        corners.push(corner);
      }
      this.#device.queue.submit([(await this.#encode(corners.map((at) => [at, FACTOR]))).finish()]);
      // A failure shows in the next read.
      inFlight.push(this.#device.queue.onSubmittedWorkDone().catch(() => {}));
      if (inFlight.length >= MOST_IN_FLIGHT) await inFlight.shift();
      report(corner / size);
    }
  }

  /** Gives the solutions, or nothing if the matrix was not definite. */
  async solve(given: Float32Array): Promise<Float32Array | undefined> {
    const columns = this.#columns;
    const sides = new Float32Array(this.size * this.width);
    const placeOf = (at: number) => Math.floor(at / columns) * this.width + (at % columns);
    for (const [at, value] of given.entries()) sides[placeOf(at)] = value;
    const [{ size }, { queue }] = [this, this.#device];
    const corners = Array.from({ length: size / BLOCK }, (_, block) => block * BLOCK);
    queue.writeBuffer(this.#values, 4 * size * size, sides);
    const encoder = await this.#encode([
      ...corners.map((at) => [at, FORWARD]),
      ...corners.reverse().map((at) => [at, BACKWARD]),
    ]);
    encoder.copyBufferToBuffer(this.#values, 4 * size * size, this.#readback, 0, sides.byteLength);
    encoder.copyBufferToBuffer(this.#pivots, 4 * size, this.#readback, sides.byteLength, 4);
    queue.submit([encoder.finish()]);
    await this.#readback.mapAsync(MAP_READ);
    const mapped = this.#readback.getMappedRange();
    sides.set(new Float32Array(mapped, 0, sides.length));
    const [isIndefinite] = new Uint32Array(mapped, sides.byteLength);
    this.#readback.unmap();
    return isIndefinite ? undefined : new Float32Array(given.length).map((_, at) => sides[placeOf(at)] as number);
  }

  destroy(): void {
    for (const buffer of [this.#values, this.#pivots, this.#steps, this.#readback]) buffer.destroy();
  }

  async #encode(steps: number[][]): Promise<GPUCommandEncoder> {
    const { layout, factorPanel, solveBlock, updateRows } = await this.#kernels;
    const resources = [{ buffer: this.#steps, size: STEP_BYTES }, { buffer: this.#values }, { buffer: this.#pivots }];
    const group = this.#device.createBindGroup({
      layout,
      entries: resources.map((resource, binding) => ({ binding, resource })),
    });
    const encoder = this.#device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    const dispatch = (pipeline: GPUComputePipeline, across: number, down = 1) => {
      if (across * down === 0) return;
      pass.setPipeline(pipeline);
      pass.dispatchWorkgroups(Math.ceil(across), down);
    };
    for (const [corner = 0, kind = FACTOR] of steps) {
      const below = this.size - corner - BLOCK;
      const quads = (kind === FACTOR ? below : this.width) / 4;
      pass.setBindGroup(0, group, [offsetOf(corner, kind)]);
      if (kind === FACTOR) dispatch(factorPanel, 1);
      dispatch(solveBlock, quads / 4);
      dispatch(updateRows, quads / 32, (kind === BACKWARD ? corner : below) / BLOCK);
    }
    pass.end();
    return encoder;
  }
}

const offsetOf = (corner: number, kind: number) => (3 * (corner / BLOCK) + kind) * STEP_BYTES;

// The few calls of WASI that the build with threads makes.

/** `onSpawn` gets the argument with which a worker may start a new thread. */
export function wasiImports(memory: WebAssembly.Memory, onSpawn?: (start: number) => number): WebAssembly.Imports {
  let view = new DataView(memory.buffer);
  function viewAt(address: number): DataView {
    // A view of shared memory keeps its length when that grows.
    if (address + 8 > view.byteLength) view = new DataView(memory.buffer);
    return view;
  }
  function clock_time_get(_clock: number, _precision: bigint, result: number): number {
    viewAt(result >>> 0).setBigUint64(result >>> 0, BigInt(Math.round(performance.now() * 1e6)), true);
    return 0;
  }
  // Only a panic reads the environment, writes or exits.
  const trap = () => {
    throw new Error("the module has panicked");
  };
  return {
    env: { memory },
    wasi: { "thread-spawn": onSpawn ?? trap },
    wasi_snapshot_preview1: {
      clock_time_get,
      sched_yield: () => 0,
      environ_get: trap,
      environ_sizes_get: trap,
      fd_write: trap,
      proc_exit: trap,
    },
  };
}

// Looking at a tensor: item, print and toString.

import { patch } from "../devices.js";
import { equal, onEachBackend, rejects } from "../harness.js";

async function printed(tensor) {
  const lines = [];
  const restore = patch(console, "log", (_, text) => lines.push(...text.split("\n")));
  await tensor.print().finally(restore);
  return lines;
}

onEachBackend("item gives the only value, and refuses any other size", async (context) => {
  equal(await context.tensor([[[2.5]]], { dtype: "f16" }).item(), 2.5);
  equal(await context.scope(() => context.tensor([1, 2, 3]).sum().item()), 6);
  await rejects(context.zeros([2, 1]).item(), "SHAPE_MISMATCH", /exactly 1 value, but has shape \[2, 1\]/);
  await rejects(context.zeros([0]).item(), "SHAPE_MISMATCH");
});

onEachBackend("print shows the ends of long axes, and leaves no tensor behind", async (context, backend) => {
  const small = context.tensor([
    [0.1, -20],
    [1e-7, Number.NaN],
  ]);
  equal(await printed(small), [`Tensor f32 [2, 2] on ${backend}`, "[[ 0.1,  -20],", " [1e-7,  NaN]]"]);
  const large = context.tensor(
    Float32Array.from({ length: 2400 }, (_, at) => at % 100),
    [200, 12],
    { dtype: "i8" },
  );
  const before = context.memory().tensors;
  equal((await printed(large)).slice(1), [
    "[[ 0,  1,  2, …,  9, 10, 11],",
    " [12, 13, 14, …, 21, 22, 23],",
    " [24, 25, 26, …, 33, 34, 35],",
    " …,",
    " [64, 65, 66, …, 73, 74, 75],",
    " [76, 77, 78, …, 85, 86, 87],",
    " [88, 89, 90, …, 97, 98, 99]]",
  ]);
  equal(context.memory().tensors, before);
  equal((await printed(context.zeros([2, 1, 1]))).slice(1), ["[[[0]],", "", " [[0]]]"]);
  equal(
    [(await printed(small.sum(1).slice(0, 1).reshape([])))[1], (await printed(context.zeros([0, 30])))[1]],
    ["-19.9", "[]"],
  );
});

onEachBackend("toString says what a tensor is, even once it has been disposed of", async (context, backend) => {
  const tensor = context.zeros([2, 8], { dtype: "bit" });
  equal(`${tensor}`, `Tensor bit [2, 8] on ${backend}`);
  tensor.dispose();
  equal(`${tensor}`, "Tensor bit [2, 8], disposed of");
  await rejects(tensor.print(), "DISPOSED");
});

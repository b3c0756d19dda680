// views.test.js compiles this. No library's matrix needs a cast, and each result has its form.

import { matrix } from "mathjs";
import { Matrix } from "ml-matrix";
import ndarray from "ndarray";
import { array } from "numpy-ts";
import { Tensor } from "onnxruntime-common";
import { createContext } from "tilemul";
import { type DenseResult, inverse, transpose } from "tilemul/linalg";

const opaque = [new Matrix([[1]]), matrix([[1]])];
const shaped = [ndarray([1], [1, 1]), array([[1]]), new Tensor("float32", [1], [1, 1])];
const context = await createContext();

export const tensors = [...opaque, ...shaped].map((each) => context.tensor(each));
export const rebuilt = new Matrix(await inverse(new Matrix([[1]])));
export const rows: number[][][] = opaque.map((each) => transpose(each));
export const dense: DenseResult[] = await Promise.all([...shaped, ...tensors].map((each) => inverse(each)));

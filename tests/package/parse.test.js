import assert from "node:assert/strict";
import { test } from "node:test";
import { decode, parseMatrix } from "../../www/calculate/parse.ts";

const FORMS = {
  spaces: "1.5 -2 3000\n  4   5.25  6\n",
  spreadsheet: "\t1.5\t-2\t3000\t\r\n\t4\t5.25\t6\t\r\n",
  "spreadsheet with decimal commas": "1,5\t−2\t3000\n4\t5,25\t6",
  "CSV with a BOM, a title, blank lines and a header":
    '\uFEFFSales; 2024, draft\n\nx,y,"z, net"\n1.5,-2,3e3\n,,\n"4", 5.25, 6\n',
  "semicolons and decimal commas": "a;b;c\n1,5;-2;3000\n4;5,25;6",
  "NumPy's print": "[[ 1.50e+00 -2.00e+00\n   3.00e+03]\n [ 4.   5.25  6.  ]]",
  "NumPy's repr": "Weights\nw = array([[1.5, -2. , 3000.],\n       [4. , 5.25, 6. ]], dtype=float32)",
  "JSON in a fence": "```json\n[\n  [1.5, -2, 3000],\n  [4, 5.25, 6]\n]\n```",
  MATLAB: "[1.5 -2 3000; 4 5.25 6]",
};

for (const [name, text] of Object.entries(FORMS)) {
  test(`reads ${name}`, () => {
    const { rows, cols, values } = parseMatrix(text);
    assert.deepEqual([rows, cols, ...values], [2, 3, 1.5, -2, 3000, 4, 5.25, 6]);
  });
}

const REFUSALS = [
  ["1 2 3\n\n4 5", /^Row 3, column 3.*2 values, but the first has 3/],
  ["[[1, 2], [3, 4, 5]]", /^Row 2, column 3/],
  ["1,,3\n4,5,6", /^Row 1, column 2.*empty/],
  ["x,2,3\n4,5,6", /^Row 1, column 1 \("x"\)/],
  ["NaN NaN\n1 2", /^Row 1, column 1/],
  ["1,234\t5\n6\t7", /^Row 1, column 1.*thousands/],
  ["1.234;5\n6;7", /^Row 1, column 1.*thousands/],
  ["1,5;2.5", /both commas and points/],
  ["1,000\n2,500", /^Row 1, column 2.*leading zero/],
  ["1 0x10", /^Row 1, column 2/],
  ["1 1e39", /too large/],
  ["[[1 2 ... 9]]", /NumPy left values out/],
  ["[[[1]], [[2]]]", /two dimensions/],
  [",a,b\n0,5,6\n1,7,8", /^Row 2, column 1.*row numbers/],
  ["   a  b\n0  5  6\n1  7  8", /^Row 2, column 1.*row numbers/],
  [",0,1\n0,5,6\n1,7,8", /^Row 1, column 1/],
  ["only words", /no numbers/],
  ["1 ".repeat(2_000_001), /4 MB/],
];

for (const [text, message] of REFUSALS) {
  test(`refuses ${JSON.stringify(text.slice(0, 30))}`, () => assert.throws(() => parseMatrix(text), { message }));
}

test("decodes UTF-16 by its mark", () => assert.equal(decode(Buffer.from("\uFEFF1\t2", "utf16le")), "1\t2"));

import assert from "node:assert/strict";
import { test } from "node:test";
import { describe, readingsOf } from "../../www/calculate/readings.ts";
import { sentencesOf } from "../../www/search/sentences.ts";

function parseMatrix(text, choice) {
  const { all, usual } = readingsOf(text);
  return all[choice] ?? usual ?? assert.fail(`it asks: ${all.map((reading) => describe(reading, all)).join(", or ")}`);
}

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
  "MATLAB's rows on lines": "A = [1.5 -2 3000\n 4 5.25 6]",
  "MATLAB's semicolons and lines": "[\n1.5 -2 3000;\n4 5.25 6;\n];",
  "MATLAB's commas and continued lines": ">> A = [1.5, -2, ...\n 3000\n4, 5.25, 6]\n>> ",
  "MATLAB's display": ">> A\n\nA =\n\n   1.5000   -2.0000   3000.0000\n   4.0000    5.2500   6.0000\n\n>>",
  "MATLAB's mat2str": ">> mat2str(A)\n\nans =\n\n    '[1.5 -2 3000;4 5.25 6]'\n\n>> ",
  "Octave's mat2str": "ans = [1.5 -2 3000;4 5.25 6]",
  "mat2str as a string": 's = \n\n    "[1.5 -2 3000;4 5.25 6]"',
  "MATLAB with comments": "% weights\nA = [1.5 -2 3000 % first [row]\n 4 5.25 6]; % mine",
  "MATLAB transposed": "A = [1.5 4; -2 5.25; 3000 6]';",
  "MATLAB's commas at the ends of rows": "A = [1.5, -2, 3000,\n 4, 5.25, 6]",
  "NumPy transposed": "w = np.array([[1.5, 4], [-2, 5.25], [3000, 6]]).T  # mine",
  JavaScript: "const a = [[1.5, -2, 3000], [4, 5.25, 6]];",
  "a header with units in brackets": "[m],[s],mass [kg]\n1.5,-2,3000\n4,5.25,6",
  "an IPython session": "In [3]: np.ones(3) * 2\nOut[3]: array([[1.5, -2, 3000], [4, 5.25, 6]])\n\nIn [4]: ",
  "a Python session": ">>> w\ntensor([[1.5, -2, 3000],\n  [4, 5.25, 6]], device='cuda:0')\n>>> ",
  "thousands commas": "1.5\t-2\t3,000.00\n4\t5.25\t6",
  "quoted thousands commas": '1.5,-2,"3,000.00"\n4,5.25,6',
  "thousands points": "1,5;-2;3.000,00\n4;5,25;6",
  "thousands spaces": "1,5\t-2\t3 000,0\n4\t5,25\t6",
  "fixed spaces": "1,5\u00a0\u00a0-2 3\u00a0000\n\u00a04 5,25 6",
  "quoted decimal commas": '"1,5",-2,3000\n4,"5,25",6',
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
  ["1,234\t5\n6\t7", /asks: 2 × 2 containing 1234, or 2 × 2 containing 1.234$/],
  ["1.234;5\n6;7", /asks: 2 × 2 containing 1.234, or 2 × 2 containing 1234$/],
  ["1,234\n2,500\n3,750", /asks: 3 × 2 containing 1, or 3 × 1 containing 1234, or 3 × 1 containing 1.234$/],
  ["1.200\n2.500", /asks/],
  ["1 200; 3 400", /asks: 2 × 2 containing 1, or 1 × 2 containing 1200$/],
  ["1 200;\n3 400;", /asks: 2 × 2 containing 1, or 2 × 1 containing 1200$/],
  ["np.transpose([[1, 2], [3, 4]])", /Remove "np.transpose\("/],
  ["diag([1 2])", /Remove "diag\("/],
  ["A = single([1 2; 3 4])", /Remove "single\("/],
  ["np.exp(np.array([[1, 2], [3, 4]]))", /Remove "np.exp\(np.array\("/],
  ["np.dot(A,\n[[1, 2], [3, 4]])", /Remove "\)"/],
  ["np.array([[1, 2], [3, 4]], dtype=float) * 2", /Remove "\* 2"/],
  ["np.array([[1, 2], [3, 4]], dtype=float).reshape(4)", /Remove ".reshape\(4\)"/],
  ["np.array([1, 2], ndmin=3)", /Remove ", ndmin=3\)"/],
  ["np.array([1.5, 2], dtype=int)", /would round/],
  ["1,5;2.5", /^Row 1, column 2.*one decimal mark/],
  ["1,000,5\n2,500,6", /^Row 1, column 2.*leading zero/],
  ["A =\n   1.0e+03 *\n\n  0.0015  3.0000", /1\.0e\+03 \*.*mat2str/],
  ["  Columns 1 through 3\n\n 1 2 3\n\n  Column 4\n\n 4", /Columns 1 through 3.*mat2str/],
  ["[[1. 1. ... 1. 1.]\n ...\n [1. 1. ... 1. 1.]]", /set_printoptions/],
  ["[1 2 ... 9]", /set_printoptions/],
  [`[${"0.12345678 ".repeat(6)}\n ${"0.12345678 ".repeat(6)}]`, /one long row or several/],
  ["1 0x10", /^Row 1, column 2/],
  ["1 1e309", /too large/],
  ["A = [1 2; 3 4] * 2", /Remove "\* 2"/],
  ["A = [1 2; 3 4", /closing bracket/],
  ["[[1 2 ... 9]]", /set_printoptions/],
  ["[[[1]], [[2]]]", /two dimensions/],
  [",a,b\n0,5,6\n1,7,8", /^Row 2, column 1.*row numbers/],
  ["   a  b\n0  5  6\n1  7  8", /^Row 2, column 1.*row numbers/],
  [",0,1\n0,5,6\n1,7,8", /^Row 1, column 1/],
  ["[[null, 2], [3, 4]]", /^Row 1, column 1 \("null"\)/],
  ['[\n  ["n/a", 2],\n  [3, 4]\n]', /^Row 1, column 1 \("n\/a"\)/],
  ["[None, 2]", /^Row 1, column 1 \("None"\)/],
  ["only words", /no numbers/],
  ["1 ".repeat(2_000_001), /4 MB/],
];

for (const [text, message] of REFUSALS) {
  test(`refuses ${JSON.stringify(text.slice(0, 30))}`, () => assert.throws(() => parseMatrix(text), { message }));
}

test("reads rows and columns that look like something else", () => {
  for (const [text, choice, expected] of [
    ["3 000,25\n1 200,5", undefined, [2, 1, 3000.25, 1200.5]],
    ["1,05\n2,5", undefined, [2, 1, 1.05, 2.5]],
    ["array([1, 2,\n 3])", undefined, [1, 3, 1, 2, 3]],
    ["[\n 1,\n 2\n]", undefined, [2, 1, 1, 2]],
    ["ans =\n\n    '5'", undefined, [1, 1, 5]],
    [`[${"0.25000000 ".repeat(6)}\n 0.25]`, undefined, [1, 7, ...Array(7).fill(0.25)]],
    ["[[1.250, 2.500]]", undefined, [1, 2, 1.25, 2.5]],
    ["1,234\n2,500", 0, [2, 2, 1, 234, 2, 500]],
    ["1,234\n2,500", 1, [2, 1, 1234, 2500]],
    ["1,234\n2,500", 2, [2, 1, 1.234, 2.5]],
    ["3.015", undefined, [1, 1, 3.015]],
    ["1 2\n3.015 4", undefined, [2, 2, 1, 2, 3.015, 4]],
    ["1, 2\n3.015, 4", undefined, [2, 2, 1, 2, 3.015, 4]],
    ["1.234.567", undefined, [1, 1, 1234567]],
    ["1 2; 3 4", undefined, [2, 2, 1, 2, 3, 4]],
    ["1, 2; 3, 4;", undefined, [2, 2, 1, 2, 3, 4]],
    ["1 200;3 400\n5;6", undefined, [2, 2, 1200, 3400, 5, 6]],
    ["np.array([[1, 2]], dtype=np.int64).T", undefined, [2, 1, 1, 2]],
    ["tensor([[1.5, 2]], grad_fn=<MmBackward0>)", undefined, [1, 2, 1.5, 2]],
  ]) {
    const { rows, cols, values } = parseMatrix(text, choice);
    assert.deepEqual([rows, cols, ...values], expected, text);
  }
  assert.match(parseMatrix("1\n2\n\n4").remarks.join(), /empty rows, from row 3/);
  assert.deepEqual([parseMatrix("1,2\n3,4").cols, parseMatrix("1,2\n3,4", 1).cols], [2, 1]);
});

test("cuts prose into sentences, however its lines were wrapped", () => {
  const wrapped =
    "\uFEFFA title\r\n\r\nThis sentence is long enough that it was wrapped\r\nonto a second line. Pi is 3.14! Pi is 3.14!\n---\nmilk\neggs";
  assert.deepEqual(sentencesOf(wrapped), [
    "A title",
    "This sentence is long enough that it was wrapped onto a second line.",
    "Pi is 3.14!",
    "Pi is 3.14!",
    "milk",
    "eggs",
  ]);
  for (const [separator, ...sentences] of [
    [
      " ",
      "It is run by Dr. Anna Weber in St. Louis.",
      "J. R. Smith of the U.S. Navy came, e.g. twice.",
      '"Why?" she asked.',
    ],
    [" ", "the boat was late.", "we ate at 8.", "was it good?", "yes"],
    ["\n", "buy some milk and a dozen eggs at the market", "take the old bicycle to the repair shop"],
    ["\n", "1. Take the old bicycle to the repair shop", "2. Buy milk."],
    [
      " ",
      "It opened in 1889.[1]",
      "It is tall.[2][note 3]",
      "Few say so.[citation needed]",
      "He fought in War I.[4]",
      "It",
    ],
    [" ", "It is made of iron.12", "It rusts.3,4", "It is painted.¹²", "See Fig.3 Left for version 2.10 Beta."],
    [
      "\n",
      "# How to install the package on a new machine",
      "Run the installer from the folder that you made.",
      "- It needs a connection to the internet and about",
      "| The first column of the table | The second one |",
      "> Mind the gap between the train and the platform.",
    ],
    ["\n", "Call the plumber about the kitchen sink", "Book the flights for the summer holiday", "Pay the rent."],
    [
      "\n",
      "hey are you coming to the party tonight",
      "Yeah I think so, what time does it start?",
      "around 8 but come whenever you like",
      "Ok great.",
    ],
    ["\n", "anna: are you coming to the party at my place tonight", "bob: yes, and I will bring the big salad bowl."],
    ["\n", "[9:41] did anyone find the keys that I left in the hall", "[9:43] they are on the shelf by the door."],
    ["", "今天下雨。", "我们在家。"],
  ])
    assert.deepEqual(sentencesOf(sentences.join(separator)), sentences);
  assert.equal(
    sentencesOf("We took the slow evening train all the way to\nLondon, where we paid the porter a fee of\n40 pounds.")
      .length,
    1,
  );
  assert.equal(
    sentencesOf(Array.from({ length: 1000 }, (_, at) => `w${at}`).join(" "))
      .join(" ")
      .split(" ").length,
    1000,
  );
  assert.throws(() => sentencesOf(Array.from({ length: 5001 }, (_, at) => `Line ${at}`).join("\n")), /5,000 sentences/);
});

test("prose reads alike at every width that it is wrapped to", () => {
  const sentences = [
    "The ferry from Oban was cancelled because of the storm, and nobody could say when the next would leave.",
    "We spent the night at a small inn by the harbour, where Mrs. Campbell served fish soup with black bread.",
    "In the morning the sea was flat and grey.",
    "Two tickets for the crossing to Mull cost forty pounds, which my brother Tom paid without a word.",
  ];
  for (let width = 55; width <= 120; width++) {
    const wrapped = sentences.join(" ").replace(new RegExp(`(.{1,${width}})(?: |$)`, "g"), "$1\n");
    assert.deepEqual(sentencesOf(`A short title\n${wrapped}`), ["A short title", ...sentences], `${width}`);
  }
});

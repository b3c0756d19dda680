"use client";

import { useEffect, useState } from "react";
import { example } from "../example.js";

export default function Client({ title }) {
  const [results, setResults] = useState();
  useEffect(() => {
    Promise.all([example(), example("cpu")]).then(setResults, (error) => setResults([String(error)]));
  }, []);
  return results ? <output>{results.join(" | ")}</output> : <h1>{title}</h1>;
}

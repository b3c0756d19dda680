import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { expectRightUnbundled, install } from "./install.js";

test("an install from git", (t) => expectRightUnbundled(t, install(`git+${pathToFileURL(".")}`)));

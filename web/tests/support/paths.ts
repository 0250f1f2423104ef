// Where the browser tests find the checkout, the built site and Python.
import { join, resolve } from "node:path";

export const root = resolve(import.meta.dirname, "../../..");
export const site = resolve(process.env.JITSCOPE_SITE ?? join(root, "pycore/jitscope/_web/site"));
export const python = process.env.JITSCOPE_PYTHON ?? join(root, ".venv/bin/python");

/** The small model that the start screen offers first. */
export const exampleModel = join(root, "web/src/examples/cnn.pt");

/** A file under `tests/fixtures`. */
export const fixture = (name: string): string => join(root, "tests/fixtures", name);

// Runs a folder's `used_library.py` in Pyodide, whose standard library differs from that of any Python on this machine.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadPyodide } from "pyodide";

const [folder] = process.argv.slice(2);
const pyodide = await loadPyodide();
for (const name of readdirSync(folder)) pyodide.FS.writeFile(name, readFileSync(join(folder, name)));
await pyodide.runPythonAsync(readFileSync(join(folder, "used_library.py"), "utf8"));
writeFileSync(join(folder, "used.json"), await pyodide.runPythonAsync("await find_used()"));

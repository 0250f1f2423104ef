// Does the job of `pyodide py-compile ARCHIVE` on a machine whose only Python 3.14 is the one inside Pyodide.
import { readFileSync, writeFileSync } from "node:fs";
import { loadPyodide } from "pyodide";

const [archive, optimize] = process.argv.slice(2);
const pyodide = await loadPyodide({ env: { PYTHONNODEBUGRANGES: "1" } });
pyodide.FS.writeFile("in.zip", readFileSync(archive));
pyodide.runPython(`
import py_compile, zipfile
from pathlib import Path

with zipfile.ZipFile("in.zip") as sources, zipfile.ZipFile("out.zip", "w") as output:
    for name in sources.namelist():
        if name.endswith(".py"):
            Path("module.py").write_bytes(sources.read(name))
            mode = py_compile.PycInvalidationMode.CHECKED_HASH
            py_compile.compile("module.py", "module.pyc", name, True, ${Number(optimize)}, mode)
            output.write("module.pyc", name + "c")
        else:
            output.writestr(name, sources.read(name))
`);
writeFileSync(archive, pyodide.FS.readFile("out.zip"));

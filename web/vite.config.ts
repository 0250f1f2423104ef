// How each part of the product is bundled. `scripts/build_site.py` runs one mode after another and joins the results.
import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { defineConfig, mergeConfig, type UserConfig } from "vite";

function setting(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. Build with scripts/build_site.py.`);
  return value;
}

/** A page with all its code in one classic script, whose assets come from `src/onefile/unpack.ts`. */
function oneFile(page: string): UserConfig {
  return {
    build: { cssCodeSplit: false, rolldownOptions: { input: page, output: { format: "iife", codeSplitting: false } } },
    experimental: {
      renderBuiltUrl: (name, { hostType }) =>
        hostType === "js" ? { runtime: `jitscopeAssets[${JSON.stringify(name)}]` } : name,
    },
  };
}

/** A classic script whose name stays the same in every release. */
function script(input: string, name: string): UserConfig {
  return { build: { rolldownOptions: { input, output: { format: "iife", entryFileNames: name } } } };
}

const PARTS: Record<string, () => UserConfig> = {
  site: () => ({ build: { rolldownOptions: { input: ["index.html", "embed.html"] } } }),
  single: () => oneFile("index.html"),
  export: () => oneFile("export.html"),
  element: () => script("src/embed/element.ts", "jitscope.js"),
  unpack: () => script("src/onefile/unpack.ts", "unpack.js"),
  offline: () => ({
    ...script("src/offline/service-worker.ts", "sw.js"),
    define: { RELEASE: JSON.stringify(setting("JITSCOPE_RELEASE")), FILES: setting("JITSCOPE_FILES") },
  }),
};

export default defineConfig(({ mode }) => {
  const runtime = setting("JITSCOPE_RUNTIME");
  const parts = ["stdlib.zip", "micropip.zip", "jitscope.whl"].map((name) => join(runtime, name));
  parts.push(resolve("node_modules/pyodide/pyodide.asm.wasm"));
  const sizes = parts.map((path) => statSync(path).size);
  const common: UserConfig = {
    base: "./",
    publicDir: false,
    logLevel: "error",
    resolve: { alias: { "@runtime": runtime } },
    define: { RUNTIME_BYTES: sizes.reduce((sum, size) => sum + size) },
    build: { target: "es2022", assetsInlineLimit: 0, reportCompressedSize: false, modulePreload: { polyfill: false } },
  };
  return mergeConfig(common, PARTS[mode]());
});

// Lets a test follow the steps of a page in docs/, as its reader would.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { exampleModel, python, root } from "./paths.ts";

/** The first block of a language under a heading. */
export function block(page: string, heading: string, language: string): string {
  const text = readFileSync(join(root, "docs", page), "utf8");
  const section = text.split(`# ${heading}\n`)[1]?.split("\n## ")[0] ?? "";
  const found = new RegExp(`^(\`{3,})${language}\\n(.*?)^\\1$`, "ms").exec(section);
  if (!found) throw new Error(`docs/${page} has no ${language} block under "${heading}"`);
  return found[2];
}

/** Runs shell commands with the project's Python first on the path. */
export function shell(commands: string, cwd: string): string {
  const env = { ...process.env, PATH: `${dirname(python)}${delimiter}${process.env.PATH}` };
  return execFileSync("sh", ["-ec", commands], { cwd, env, encoding: "utf8", stdio: "pipe", maxBuffer: 1 << 26 });
}

/** Makes a folder that holds the `model.pt` of the manual. */
export function folderWithModel(folder: string): string {
  mkdirSync(folder, { recursive: true });
  copyFileSync(exampleModel, join(folder, "model.pt"));
  return folder;
}

// Finds the browsers that are installed on this machine. The tests download none.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

function findProgram(setting: string, names: string[], usualPlaces: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const onPath = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env[setting] || [...onPath, ...usualPlaces].find((path) => existsSync(path));
}

export const chromiumPath = findProgram(
  "JITSCOPE_BROWSER",
  ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"],
  [
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
    "C:\\Program Files (x86)\\Microsoft\\Edge\\Application\\msedge.exe",
  ],
);

export const firefoxPath = findProgram(
  "JITSCOPE_FIREFOX",
  ["firefox-esr", "firefox"],
  ["/Applications/Firefox.app/Contents/MacOS/firefox", "C:\\Program Files\\Mozilla Firefox\\firefox.exe"],
);

import { expect, test } from "vitest";
import { addressesFor, largeFileAddress } from "./addresses.ts";

const PAGE = "https://site.test/viewer/";
const HUB = "https://huggingface.co";
const RAW = "https://raw.githubusercontent.com";

test.each([
  [`${HUB}/org/net/blob/main/a/model.pt`, [`${HUB}/org/net/resolve/main/a/model.pt`]],
  [" hf.co/gpt2/blob/main/blob/m.pt\n", [`${HUB}/gpt2/resolve/main/blob/m.pt`]],
  [`${HUB}/datasets/org/d/raw/main/m.pt`, [`${HUB}/datasets/org/d/resolve/main/m.pt`]],
  [`${HUB}/org/net/resolve/main/blob/m.pt?download=true`, [`${HUB}/org/net/resolve/main/blob/m.pt?download=true`]],
  ["https://github.com/org/net/blob/main/m.pt?raw=true", [`${RAW}/org/net/main/m.pt`]],
  ["www.github.com/org/net/raw/refs/heads/main/m.pt", [`${RAW}/org/net/refs/heads/main/m.pt`]],
  ["https://other.test/org/net/blob/main/m.pt", ["https://other.test/org/net/blob/main/m.pt"]],
  ["localhost:8000/m.pt", ["http://localhost:8000/m.pt"]],
  ["files.test/m.pt", [`${PAGE}files.test/m.pt`, "https://files.test/m.pt"]],
  ["files.test:8443/m.pt", ["https://files.test:8443/m.pt"]],
  ["v1.2/m.pt", [`${PAGE}v1.2/m.pt`]],
  ["model.pt", [`${PAGE}model.pt`]],
])("%s", (pasted, addresses) => {
  expect(addressesFor(pasted, PAGE)).toEqual(addresses);
});

test.each(["javascript:alert(1)", "C:\\models\\m.pt", "http://"])("%s is refused", (pasted) => {
  expect(() => addressesFor(pasted, PAGE)).toThrow(/not an http or https address/);
});

test("only GitHub has another address for a large file", () => {
  expect(largeFileAddress(`${RAW}/o/n/main/m.pt`)).toBe("https://media.githubusercontent.com/media/o/n/main/m.pt");
  expect(largeFileAddress(`${HUB}/o/n/resolve/main/m.pt`)).toBeUndefined();
});

// The block cache returns exactly the file's bytes, with few fetches.
import { expect, test } from "vitest";
import { BlockReader } from "./files.ts";

const content = Uint8Array.from({ length: 20_000_003 }, (_, index) => index % 251);

function open() {
  const fetches: number[] = [];
  const reader = new BlockReader(content.length, (start, end) => {
    fetches.push(end - start);
    return content.buffer.slice(start, end);
  });
  return { reader, fetches };
}

test.each([
  [0, 10],
  [131_070, 5],
  [77, 19_000_000],
  [19_999_999, 100],
  [30_000_000, 10],
])("a read at %i of %i bytes", (position, length) => {
  const target = new Uint8Array(length);
  const count = open().reader.read(target, position);
  expect(Buffer.compare(target.subarray(0, count), content.subarray(position, position + length))).toBe(0);
});

test("neighbouring reads share a fetch, and a long read takes one", () => {
  const { reader, fetches } = open();
  for (let position = 0; position < 100_000; position += 100) reader.read(new Uint8Array(100), position);
  reader.read(new Uint8Array(1_000_000), 0);
  expect(fetches).toEqual([131_072, 7 * 131_072]);
});

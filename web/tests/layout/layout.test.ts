import { describe, expect, test, vi } from "vitest";
import type { Direction } from "../../src/layout/geometry.ts";
import { BORDER, buildLayers } from "../../src/layout/layers.ts";
import { countCrossings, untangle } from "../../src/layout/order.ts";
import { type Scene, SceneBuilder } from "../../src/layout/scene.ts";
import type { Box, Group } from "../../src/protocol/graph.ts";
import { allScenes, boxAt, followWires, indexPlaces } from "../../src/render/places.ts";
import { findFaults } from "./faults.ts";

/** Box `i` makes value `i + inputs.length`, and reads the values listed for it. */
function wired(id: string, reads: number[][], inputs: number[] = [], outputs: number[] = []): Group {
  const boxes = reads.map((values, index): Box => {
    const made = index + inputs.length;
    return { id: id ? `${id}/${index}` : `${index}`, role: "operator", title: "op", inputs: values, outputs: [made] };
  });
  return { id, boxes, values: [...inputs, ...boxes].map(() => ({ label: "1×64" })), inputs, outputs };
}

function layOut(groups: Group[], direction?: Direction): Promise<Scene> {
  for (const box of groups.flatMap((group) => group.boxes)) {
    if (groups.some((group) => group.id === box.id)) box.holds = 1;
  }
  return new SceneBuilder(direction).build(groups[0], {
    opened: (id) => groups.find((group) => group.id === id),
    measure: (group) => ({
      boxes: group.boxes.map((box) => ({
        width: 40 + 10 * box.title.length,
        height: 24 + 15 * (box.rows?.length ?? 0),
      })),
      header: { width: 100, height: group.id ? 28 : 0 },
      labelWidth: (text) => 6 * text.length,
    }),
  });
}

function randomGroups(seed: number): Group[] {
  let state = seed * 7919;
  const below = (limit: number) => {
    state = (state * 48271) % 2147483647;
    return state % limit;
  };
  const groups: Group[] = [];
  const add = (id: string, inputCount: number, outputCount: number, depth: number) => {
    const inputs = Array.from({ length: inputCount }, (_, index) => index);
    const group: Group = {
      id,
      boxes: [],
      values: inputs.map(() => ({ name: "n".repeat(below(9)) })),
      inputs,
      outputs: [],
    };
    groups.push(group);
    for (let index = 0, count = 1 + below(25); index < count; index++) {
      const known = group.values.length;
      const pick = () => (below(4) ? Math.max(0, known - 1 - below(3)) : below(2) * below(known));
      const reads = [...new Set(Array.from({ length: known ? below(4) : 0 }, pick))];
      const makes = Array.from({ length: [1, 1, 1, 1, 0, 3][below(6)] }, (_, offset) => known + offset);
      for (const _ of makes) group.values.push({ label: "8".repeat(below(16)) });
      const rows = Array.from({ length: below(3) }, () => ({ name: "", text: "" }));
      const box: Box = {
        id: `${id}/${index}`,
        role: "operator",
        title: "t".repeat(below(12)),
        rows,
        inputs: reads,
        outputs: makes,
      };
      group.boxes.push(box);
      if (depth && below(8) === 0) add(box.id, reads.length, makes.length, depth - 1);
    }
    group.outputs = Array.from({ length: outputCount }, () => below(group.values.length + 1) - 1);
  };
  add("", 0, 0, 2);
  return groups;
}

const middle = (scene: Scene, index: number) => scene.geometry.boxes[index].x + scene.geometry.boxes[index].width / 2;

describe("any graph", { timeout: 60_000 }, () => {
  test.for(["down", "right"] as const)(
    "flowing %s has no overlap, nothing sticking out and no wire through a box or a label",
    async (direction) => {
      for (let seed = 1; seed <= 100; seed++)
        expect(findFaults(await layOut(randomGroups(seed), direction)), `seed ${seed}`).toEqual([]);
    },
  );

  test("shows every read as a wire or a stub", async () => {
    for (let seed = 1; seed <= 50; seed++) {
      for (const { group, geometry } of allScenes(await layOut(randomGroups(seed)))) {
        const wires = geometry.routes.flatMap(({ value, branches }) => branches.map(({ target }) => [target, value]));
        const stubs = geometry.stubs.flatMap(({ box, values }) => values.map((value) => [box, value]));
        const drawn = [...wires, ...stubs].filter(([target]) => target !== BORDER);
        const reads = group.boxes.flatMap((box, index) => box.inputs.map((value) => [index, value]));
        expect(drawn.sort()).toEqual(reads.sort());
      }
    }
  });

  test("would be reported if it were faulty", async () => {
    const scene = await layOut([wired("", [[], [0], [1]])]);
    scene.geometry.boxes[2].y = scene.geometry.boxes[0].y + 10;
    expect(findFaults(scene).join()).toMatch(/0 overlaps 2.*runs through 2/);
  });
});

test("a residual block keeps its main path on one line", async () => {
  const scene = await layOut([wired("", [[], [0], [1], [2], [3, 0], [4]])]);
  expect(new Set([0, 1, 2, 3, 4, 5].map((index) => middle(scene, index))).size).toBe(1);
});

test("a layout to the right keeps a chain on one line, under the title bar of its group", async () => {
  const scene = await layOut([wired("", [[], [0]]), wired("1", [[0], [1]], [0], [2])], "right");
  const [first, second] = scene.children[1]?.geometry.boxes ?? [];
  expect(second.y).toBe(first.y);
  expect(second.x).toBeGreaterThan(first.x + first.width + 6 * "1×64".length);
  expect(first.y).toBeGreaterThan(28);
});

test("bookkeeping that no input feeds goes beside the outputs", async () => {
  const group = wired("", [[], [], [1], [0], [3], [4]]);
  Object.assign(group.boxes[0], { role: "input" });
  Object.assign(group.boxes[2], { role: "if", outputs: [] });
  Object.assign(group.boxes[5], { role: "output", outputs: [] });
  const { boxes } = (await layOut([group])).geometry;
  expect(boxes[2].y).toBe(boxes[5].y);
  expect(boxes[1].y).toBe(boxes[4].y);
});

test("an output with no wire stays before the next output", async () => {
  const group = wired("", [[], [], [1], [0], [], [3]]);
  for (const index of [4, 5]) Object.assign(group.boxes[index], { role: "output", outputs: [] });
  Object.assign(group.boxes[0], { role: "input" });
  Object.assign(group.boxes[2], { role: "if", outputs: [] });
  [group.boxes[1], group.boxes[2], group.boxes[3]] = [group.boxes[3], group.boxes[1], group.boxes[2]];
  const { boxes } = (await layOut([group])).geometry;
  expect(boxes[4].x).toBeLessThan(boxes[5].x);
});

test("a box with no wires keeps close to the rest", async () => {
  const outer = wired("", [[], [], [], [2]]);
  const inner = wired("3", [[], [0]], [0]);
  inner.boxes[0].title = "wide".repeat(50);
  const scene = await layOut([outer, inner]);
  expect(scene.geometry.width).toBeLessThan(scene.geometry.boxes[3].width + 100);
});

test("a box stays below one that must run before it", async () => {
  const group = wired("", [[], [0], [1], [0]]);
  group.boxes[3].after = [2];
  const { boxes } = (await layOut([group])).geometry;
  expect(boxes[3].y).toBeGreaterThan(boxes[2].y);
});

test("wires bend where straight ones would push a narrow graph off the screen", async () => {
  // Each pair of boxes starts beside the end of the last, so that straight wires make stairs.
  const group = wired(
    "",
    Array.from({ length: 16 }, (_, index) => (index % 2 ? [index - 1] : [])),
  );
  for (const [index, box] of group.boxes.entries()) {
    box.title = "w".repeat(30);
    if (index > 0 && index % 2 === 0) box.after = [index - 2];
  }
  const scene = await layOut([group]);
  expect(scene.geometry.width).toBeLessThan(1150);
  expect(findFaults(scene)).toEqual([]);
});

test("a fan of three is symmetrical", async () => {
  const scene = await layOut([wired("", [[], [0], [0], [0], [1, 2, 3]])]);
  expect(middle(scene, 2)).toBe(middle(scene, 0));
  expect(middle(scene, 4)).toBe(middle(scene, 0));
  expect(middle(scene, 1) + middle(scene, 3)).toBeCloseTo(2 * middle(scene, 0));
});

test("a value that feeds very many boxes is wired to the first and a stub at the rest", async () => {
  const layers = Array.from({ length: 12 }, (_, index) => [index + 1, 0]);
  const { geometry } = await layOut([wired("", [[], [], ...layers])]);
  expect(geometry.routes.find((route) => route.value === 0)?.branches).toHaveLength(1);
  expect(geometry.stubs).toHaveLength(11);
});

test("equal groups share one geometry, and wires meet their ports", async () => {
  const inner = (id: string) => wired(id, [[0], [1, 0]], [0], [2]);
  const scene = await layOut([wired("", [[], [0], [1], [2]]), inner("1"), inner("2")]);
  const [, first, second] = scene.children;
  expect(first?.geometry).toBe(second?.geometry);
  expect(scene.geometry.routes[0].branches[0].points[0][0]).toBeCloseTo(
    (first?.x ?? 0) + (first?.geometry.entries[0] ?? 0),
  );
});

test("producers and consumers are found through the borders of open groups", async () => {
  const inner = (id: string) => wired(id, [[0], [1, 0]], [0], [2]);
  const places = indexPlaces(await layOut([wired("", [[], [0], [1], [2]]), inner("1"), inner("2")]));
  const follow = (id: string, direction: "upstream" | "downstream") => {
    const place = places.get(id);
    return place && followWires(place, direction).boxes.map((found) => boxAt(found).id);
  };
  expect(follow("1/1", "downstream")).toEqual(["2/0", "2/1"]);
  expect(follow("1/1", "upstream")).toEqual(["1/0", "0"]);
});

const tangle = () => wired("", [[], [], [], [0, 1, 2], [0, 1, 2], [0, 1, 2], [3, 4, 5], [3, 0], [6, 7, 1], [8]]);

test("a group whose crossings cannot all be avoided is drawn without faults", async () => {
  expect(untangle(buildLayers(tangle()))).toBeGreaterThan(0);
  expect(findFaults(await layOut([tangle()]))).toEqual([]);
});

test("a slow machine gets the same layout as a fast one", async () => {
  async function layOutAll(msPerReading: number) {
    let now = 0;
    const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += msPerReading));
    const scenes: Scene[] = [];
    for (const groups of [[tangle()], ...[1, 2, 3, 4, 5].map(randomGroups)]) {
      scenes.push(...allScenes(await layOut(groups)));
    }
    clock.mockRestore();
    return scenes.map(({ x, y, geometry }) => [x, y, geometry.boxes, geometry.routes]);
  }
  expect(await layOutAll(1000)).toEqual(await layOutAll(0));
});

test("crossings that an order can avoid are avoided", () => {
  const layers = buildLayers(wired("", [[], [], [1], [0], [3], [2]]));
  expect(countCrossings(layers)).toBe(2);
  expect(untangle(layers)).toBe(0);
});

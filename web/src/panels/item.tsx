/** An entry of a checkpoint in the inspector: its whole value, and a plot if it is a series of numbers. */

import { useState } from "preact/hooks";
import { download } from "../app/bytes.ts";
import type { ViewerStore } from "../app/store.ts";
import type { ContentRow } from "../protocol/session.ts";
import type { Plot, WholeValue } from "../protocol/weights.ts";
import { formatBytes, formatExact, formatReal } from "./format.ts";
import { useAnswer } from "./hooks.ts";
import { Icon } from "./icons.tsx";
import { Code, Failed } from "./messages.tsx";
import { Facts } from "./sections.tsx";
import { TensorView } from "./tensor.tsx";

const WIDTH = 300;
const HEIGHT = 120;
const WORTH_A_FILE = 200;

function Series({ plot: { count, points, skipped } }: { plot: Plot }) {
  const [pointed, setPointed] = useState<[number, number]>();
  const numbers = points.map(([, number]) => number);
  const [low, high] = [Math.min(...numbers), Math.max(...numbers)];
  const x = (place: number) => (WIDTH * place) / (count - 1);
  // Halved, because the difference of two finite numbers can be infinite.
  const y = (number: number) => HEIGHT * (high > low ? (high / 2 - number / 2) / (high / 2 - low / 2) : 0.5);
  const point = (event: PointerEvent) => {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    const place = ((event.clientX - left) / width) * (count - 1);
    setPointed(points.reduce((best, each) => (Math.abs(each[0] - place) < Math.abs(best[0] - place) ? each : best)));
  };
  return (
    <figure class="series">
      <div class="axis">
        <span>{formatReal(high)}</span>
        <span>{formatReal(low)}</span>
      </div>
      <svg
        viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`Plot of ${formatExact(count)} numbers from ${formatReal(low)} to ${formatReal(high)}`}
        onPointerMove={point}
        onPointerLeave={() => setPointed(undefined)}
      >
        {pointed && <path class="pointer" d={`M${x(pointed[0])} 0V${HEIGHT}`} />}
        <polyline points={points.map(([place, number]) => `${x(place)},${y(number)}`).join(" ")} />
      </svg>
      <figcaption>
        <span>0</span>
        <span>
          {pointed
            ? `${formatExact(pointed[0])}: ${formatReal(pointed[1])}`
            : skipped > 0 && `${formatExact(skipped)} not finite`}
        </span>
        <span>{formatExact(count - 1)}</span>
      </figcaption>
    </figure>
  );
}

function WholeText({ store, row, first }: { store: ViewerStore; row: number; first: WholeValue }) {
  const [pages, setPages] = useState([first]);
  const next = pages.at(-1)?.next ?? null;
  const more = async (position: number) => setPages([...pages, await store.request("wholeValue", { row, position })]);
  const save = async () => {
    const all = [first];
    for (let position = first.next; position !== null; position = all.at(-1)?.next ?? null) {
      all.push(await store.request("wholeValue", { row, position }));
    }
    download(new Blob(all.map((page) => page.text)), `${store.contents.value?.rows[row]?.path}.txt`);
  };
  return (
    <div class="whole-value">
      <Code text={pages.map((page) => page.text).join("")} />
      {next !== null && (
        <button type="button" class="button" onClick={() => store.attempt(more(next))}>
          Show more ({formatExact(first.length - next)} characters left)
        </button>
      )}
      {first.length > WORTH_A_FILE && (
        <button type="button" class="button" onClick={() => store.attempt(save())}>
          <Icon name="save" />
          Download .txt
        </button>
      )}
    </div>
  );
}

export function ItemView({ store, row }: { store: ViewerStore; row: ContentRow }) {
  const position = store.contents.value?.rows.indexOf(row) ?? -1;
  const hasMore = store.backend.value?.isLive && (row.tensor ? row.tensor.shape.length === 1 : row.text);
  const asked = useAnswer(store, "wholeValue", hasMore ? { row: position, position: 0 } : null, true);
  const whole = asked.isLoading ? undefined : asked.value;
  return (
    <>
      {row.tensor && <TensorView key={row.tensor.key} store={store} tensor={row.tensor} />}
      {row.elements && (
        <Facts
          facts={[
            ["Values", formatExact(row.elements)],
            ["Tensors inside", formatBytes(row.bytes)],
          ]}
        />
      )}
      {asked.failure && <Failed failure={asked.failure} />}
      {whole?.plot && <Series key={position} plot={whole.plot} />}
      {!row.tensor && whole?.text && <WholeText key={`text ${position}`} store={store} row={position} first={whole} />}
      {!row.tensor && !whole?.text && row.text && <Code text={row.text} />}
    </>
  );
}

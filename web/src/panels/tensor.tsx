/** A tensor in the inspector: statistics, a histogram, a window on its values, and the download. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { collect, download } from "../app/bytes.ts";
import type { ViewerStore } from "../app/store.ts";
import type { TensorDetails, TensorRow } from "../protocol/session.ts";
import { formatExact, formatReal, formatShape } from "./format.ts";
import { useAnswer } from "./hooks.ts";
import { Icon, IconButton } from "./icons.tsx";
import { Failed, Waiting } from "./messages.tsx";
import { Breakable, Disclosure, Facts } from "./sections.tsx";

const ROWS = 12;
const COLUMNS = 16;
const MOST_LISTED = 200;

function Histogram({ low, high, counts }: NonNullable<TensorDetails["histogram"]>) {
  const most = Math.max(...counts);
  const total = counts.reduce((sum, count) => sum + count);
  const edge = (index: number) => formatReal(low + ((high - low) * index) / counts.length);
  return (
    <figure class="histogram">
      <div role="img" aria-label={`Histogram of the values from ${formatReal(low)} to ${formatReal(high)}`}>
        {counts.map((count, index) => (
          <span key={index} title={`${edge(index)} to ${edge(index + 1)}: ${formatReal((100 * count) / total)}%`}>
            {count > 0 && <i style={{ height: `${(100 * count) / most}%` }} />}
          </span>
        ))}
      </div>
      <figcaption>
        <span>{formatReal(low)}</span>
        <span>{formatReal(high)}</span>
      </figcaption>
    </figure>
  );
}

function Pager(props: { noun: string; start: number; step: number; count: number; go(start: number): void }) {
  const { noun, start, step, count, go } = props;
  if (count <= step) return null;
  return (
    <div class="pager">
      <span class="muted">
        {noun} {formatExact(start)}–{formatExact(Math.min(count, start + step) - 1)} of {formatExact(count)}
      </span>
      <IconButton icon="left" label={`Earlier ${noun}`} disabled={start === 0} onClick={() => go(start - step)} />
      <IconButton
        icon="right"
        label={`Later ${noun}`}
        disabled={start + step >= count}
        onClick={() => go(start + step)}
      />
    </div>
  );
}

function Values({ store, tensor }: { store: ViewerStore; tensor: TensorRow }) {
  const [row, setRow] = useState(0);
  const [column, setColumn] = useState(0);
  const window = { key: tensor.key, row, column, rows: ROWS, columns: COLUMNS };
  const { value, failure } = useAnswer(store, "values", window, true);
  if (failure) return <Failed failure={failure} />;
  if (!value?.rows.length) return null;
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it. */}
      <div class="values" tabIndex={0}>
        <table aria-label="Values">
          <tbody>
            {value.rows.map(({ index, values }) => (
              <tr key={index}>
                <th scope="row">{index}</th>
                {values.map((text, place) => (
                  <td key={place}>{text}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Pager noun="rows" start={row} step={ROWS} count={value.rowCount} go={setRow} />
      <Pager noun="columns" start={column} step={COLUMNS} count={value.columnCount} go={setColumn} />
    </>
  );
}

export function TensorView({ store, tensor }: { store: ViewerStore; tensor: TensorRow }) {
  const [whole, setWhole] = useState(false);
  const { value, failure, isLoading } = useAnswer(store, "tensor", { key: tensor.key, whole }, true);
  const isLive = store.backend.value?.isLive;
  const save = async () => {
    const blob = await collect((position) => store.request("npy", { key: tensor.key, position }));
    download(blob, `${tensor.name || "tensor"}.npy`);
  };
  if (failure) return <Failed failure={failure} />;
  if (!value) return <Waiting>Reading the tensor…</Waiting>;
  return (
    <div class="tensor">
      {value.histogram && <Histogram {...value.histogram} />}
      <Facts facts={value.facts} />
      {value.note && (
        <p class="muted">
          {value.note}{" "}
          {value.isSampled && isLive && (
            <button type="button" class="link" disabled={isLoading} onClick={() => setWhole(true)}>
              Read all values
            </button>
          )}
        </p>
      )}
      {isLive && (
        <>
          <Values store={store} tensor={tensor} />
          <button type="button" class="button" onClick={() => store.attempt(save())}>
            <Icon name="save" />
            Download .npy
          </button>
        </>
      )}
    </div>
  );
}

/** `wanted` is the name of the tensor that starts open. */
interface TensorListProps {
  store: ViewerStore;
  tensors: TensorRow[];
  wanted?: string;
  /** The path of the module that holds them, which their names need not repeat. */
  within?: string;
}

export function TensorList({ store, tensors, wanted, within }: TensorListProps) {
  const root = useRef<HTMLDivElement>(null);
  const [open, setOpen] = useState(wanted);
  useLayoutEffect(() => {
    setOpen(wanted);
    if (wanted) root.current?.scrollIntoView({ block: "nearest" });
  }, [wanted]);
  const listed = tensors.filter((tensor, index) => index < MOST_LISTED || tensor.name === wanted);
  return (
    <div ref={root}>
      {listed.map((tensor) => (
        <Disclosure
          key={tensor.key}
          isOpen={open === tensor.name}
          onToggle={() => setOpen(open === tensor.name ? undefined : tensor.name)}
          summary={
            <>
              <span class="name" title={tensor.name}>
                <Breakable
                  text={
                    within && tensor.name.startsWith(`${within}.`) ? tensor.name.slice(within.length + 1) : tensor.name
                  }
                />
              </span>
              <span class="shape">{formatShape(tensor.shape)}</span>
            </>
          }
        >
          <TensorView store={store} tensor={tensor} />
        </Disclosure>
      ))}
      {listed.length < tensors.length && <p class="muted">Search finds the other {tensors.length - listed.length}.</p>}
    </div>
  );
}

/** The menu that saves the picture. */

import "./save.css";
import { useRef, useState } from "preact/hooks";
import { download } from "../app/bytes.ts";
import { toPng } from "../app/png.ts";
import type { ViewerStore } from "../app/store.ts";
import type { Direction } from "../layout/geometry.ts";
import type { Background } from "../render/export.ts";
import { useDismiss } from "./hooks.ts";
import { IconButton } from "./icons.tsx";
import { SaveWeights } from "./save-weights.tsx";

const BACKGROUNDS: Record<Background, string> = { canvas: "As shown", white: "White", transparent: "Transparent" };
const DIRECTIONS: Record<Direction, string> = { down: "Top to bottom", right: "Left to right" };

interface ChoiceProps<Value extends string> {
  label: string;
  options: Record<Value, string>;
  value: Value;
  choose(value: Value): void;
}

function Choice<Value extends string>({ label, options, value, choose }: ChoiceProps<Value>) {
  return (
    <>
      <small aria-hidden="true">{label}</small>
      <fieldset class="segments" aria-label={label}>
        {(Object.keys(options) as Value[]).map((option) => (
          <button key={option} type="button" aria-pressed={option === value} onClick={() => choose(option)}>
            {options[option]}
          </button>
        ))}
      </fieldset>
    </>
  );
}

export function SaveMenu({ store }: { store: ViewerStore }) {
  const root = useRef<HTMLDivElement>(null);
  const [background, setBackground] = useState<Background>("canvas");
  const [chosen, setDirection] = useState<Direction>();
  const direction = chosen ?? store.direction.value;
  const isOpen = store.popup.value === "save";
  const setOpen = (open: boolean) => {
    if (open || store.popup.peek() === "save") store.popup.value = open ? "save" : null;
  };
  useDismiss(root, isOpen, () => setOpen(false));
  const save = async (format: "svg" | "png") => {
    setOpen(false);
    store.notice.value = { text: "Saving the picture…", isError: false };
    const svg = await store.graph.toSvg({ background, direction });
    const blob = format === "png" ? await toPng(svg) : new Blob([svg.text], { type: "image/svg+xml" });
    download(blob, `${store.overview.value?.name.replace(/\.\w+$/, "") || "graph"}.${format}`);
    store.notice.value = null;
  };
  return (
    <div class="menu" ref={root}>
      <IconButton icon="save" label="Save the picture" isPressed={isOpen} onClick={() => setOpen(!isOpen)} />
      {isOpen && (
        <div class="popover saving">
          <Choice label="Background" options={BACKGROUNDS} value={background} choose={setBackground} />
          <Choice label="Layout" options={DIRECTIONS} value={direction} choose={setDirection} />
          <div class="formats">
            <button type="button" class="button" onClick={() => store.attempt(save("svg"))}>
              Save as SVG
            </button>
            <button type="button" class="button" onClick={() => store.attempt(save("png"))}>
              Save as PNG
            </button>
          </div>
          <SaveWeights store={store} onStart={() => setOpen(false)} />
        </div>
      )}
    </div>
  );
}

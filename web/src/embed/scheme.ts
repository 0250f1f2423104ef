// Whether the page around an element is light or dark. Each site marks that in its own way, but all paint it.
import type { Theme } from "./messages.ts";

let canvas: CanvasRenderingContext2D | null | undefined;

/** From 0 to 1, or undefined for a colour that lets much through. A canvas reads every notation of colours. */
function lightness(colour: string): number | undefined {
  canvas ??= document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  if (!canvas) return undefined;
  canvas.clearRect(0, 0, 1, 1);
  canvas.fillStyle = colour;
  canvas.fillRect(0, 0, 1, 1);
  const [red, green, blue, alpha] = canvas.getImageData(0, 0, 1, 1).data;
  return alpha < 128 ? undefined : (0.3 * red + 0.59 * green + 0.11 * blue) / 255;
}

/** A page that paints nothing leaves the choice to the system. */
export function schemeAround(element: Element): Theme {
  for (let outer = element.parentElement; outer; outer = outer.parentElement) {
    const background = lightness(getComputedStyle(outer).backgroundColor);
    if (background !== undefined) return background < 0.5 ? "dark" : "light";
  }
  if ((lightness(getComputedStyle(element).color) ?? 0) > 0.5) return "dark";
  return getComputedStyle(element).colorScheme.includes("light") ? "light" : "auto";
}

export function watchScheme(onChange: () => void, signal: AbortSignal): void {
  const observer = new MutationObserver(onChange);
  for (const root of [document.documentElement, document.body]) observer.observe(root, { attributes: true });
  signal.addEventListener("abort", () => observer.disconnect());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", onChange, { signal });
  // A site may fade to its new colours, or load another sheet for them.
  const onFaded = ({ propertyName }: TransitionEvent) => propertyName === "background-color" && onChange();
  document.addEventListener("transitionend", onFaded, { signal });
  document.head.addEventListener("load", onChange, { signal, capture: true });
}

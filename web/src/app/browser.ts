/** Tells a browser that is too old by the newest features that the page uses. */

export const TOO_OLD =
  "This browser is too old for jitscope, and parts of the page will fail. It needs Chrome or Edge 112, Firefox 115 or Safari 16.4.";

export function isTooOld(): boolean {
  const hasScripting = "CompressionStream" in globalThis && "toSorted" in Array.prototype;
  const hasStyles = "adoptedStyleSheets" in document && CSS.supports("color", "color-mix(in srgb, red, blue)");
  return !(hasScripting && hasStyles);
}

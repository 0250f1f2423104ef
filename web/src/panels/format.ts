/** Numbers as people read them. */

function scaled(value: number, step: number, units: string[]): string {
  let index = 0;
  let rest = value;
  // Rounding 999.7 to three digits would give "1000", so it moves up a unit first.
  while (rest >= 999.5 && index < units.length - 1) {
    rest /= step;
    index++;
  }
  return `${index === 0 ? rest : Number(rest.toPrecision(3))}${units[index]}`;
}

export const formatCount = (value: number): string => scaled(value, 1000, ["", " K", " M", " G", " T", " P"]);

export const formatBytes = (value: number): string => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);

export const formatExact = (value: number): string => value.toLocaleString("en-US");

export const formatShape = (shape: number[]): string => (shape.length ? shape.join("×") : "scalar");

export const formatReal = (value: number): string => String(Number(value.toPrecision(4)));

export const plural = (count: number, noun: string): string => `${formatExact(count)} ${noun}${count === 1 ? "" : "s"}`;

export const baseName = (path: string): string => path.split(/[\\/]/).at(-1) ?? path;

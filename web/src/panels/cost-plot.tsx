/** FLOPs and memory against one named size. */

import type { CostPoint, NamedSize } from "../protocol/signature.ts";
import { formatBytes, formatCount, formatExact } from "./format.ts";

const PLOT = { width: 280, height: 64, margin: 4 };
const SERIES = [
  { key: "flops", label: "FLOPs", format: formatCount },
  { key: "bytes", label: "memory", format: formatBytes },
] as const;

/** Each series has axes of its own: on shared ones, two that grow alike would be one line. */
export function CostPlot({ points, size }: { points: CostPoint[]; size: NamedSize }) {
  const last = points.at(-1);
  const series = SERIES.map((each) => ({ ...each, top: Math.max(...points.map((point) => point[each.key] ?? 0)) }));
  const shown = series.filter(({ top }) => top > 0);
  if (!last || points.length < 2 || shown.length === 0) return null;
  const { height, margin } = PLOT;
  const width = PLOT.width / shown.length;
  const x = (value: number) => margin + (value / last.size) * (width - 4 * margin);
  const y = (share: number) => height - margin - share * (height - 2 * margin);
  const here = points.find((point) => point.size === size.value);
  return (
    <figure class="cost-plot">
      <svg viewBox={`0 0 ${PLOT.width} ${height}`} role="img" aria-label={`Cost against ${size.name}`}>
        {shown.map(({ key, top }, index) => (
          <g key={key} class={key} transform={`translate(${index * width})`}>
            <path class="axis" d={`M${margin} 0V${y(0)}H${x(last.size)}`} />
            <polyline points={points.map((point) => `${x(point.size)},${y((point[key] ?? 0) / top)}`).join(" ")} />
            {here && <circle cx={x(here.size)} cy={y((here[key] ?? 0) / top)} r={3} />}
          </g>
        ))}
      </svg>
      <figcaption>
        {shown.map(({ key, label, format }) => (
          <span key={key}>
            At {size.name} = {formatExact(last.size)}:{" "}
            <span class={key}>
              {key === "bytes" && last.isLowerBound && "≥ "}
              {format(last[key] ?? 0)} {label}
            </span>
          </span>
        ))}
      </figcaption>
    </figure>
  );
}

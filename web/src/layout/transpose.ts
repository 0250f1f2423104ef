/** Swaps x and y, which turns a layout that flows down into one that flows to the right. */

import type { Geometry, Point, Rectangle, Size } from "./geometry";

export function transposeSize({ width, height }: Size): Size {
  return { width: height, height: width };
}

export function transposePoint([x, y]: Point): Point {
  return [y, x];
}

export function transpose<Shape extends Rectangle>(shape: Shape): Shape {
  return { ...shape, ...transposeSize(shape), x: shape.y, y: shape.x };
}

export function transposeGeometry(geometry: Geometry): Geometry {
  return {
    ...geometry,
    ...transposeSize(geometry),
    boxes: geometry.boxes.map(transpose),
    labels: geometry.labels.map(transpose),
    stubs: geometry.stubs.map(transpose),
    routes: geometry.routes.map((route) => ({
      ...route,
      trunk: route.trunk.map(transposePoint),
      branches: route.branches.map((branch) => ({ ...branch, points: branch.points.map(transposePoint) })),
    })),
  };
}

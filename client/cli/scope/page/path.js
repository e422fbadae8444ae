// Draws the first series in sight against the second, as a trail that fades with age.
/** @import {Margins, Scene} from "./scene.js" */
import { range, roundUp, short } from "./numbers.js";

const FADES = 24;

/**
 * Both axes have one scale, so that a circle looks like a circle.
 * @param {Scene} scene
 * @param {number[][]} points
 */
function frame({ width, height, gain }, points) {
  const bounds = [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]).filter(Number.isFinite);
    return values.length ? [Math.min(...values), Math.max(...values)] : [0, 0];
  });
  const reach = roundUp(0.55 * Math.max(...bounds.map(([low, high]) => high - low)) || 1);
  const step = roundUp(reach / gain / 4);
  // The origin stays in the middle unless the path lies far from it.
  const holdsOrigin = bounds.flat().every((bound) => Math.abs(bound) <= 2 * reach);
  const half = holdsOrigin
    ? Math.max(reach, roundUp(Math.max(...bounds.flat().map(Math.abs)) || 1))
    : 1.25 * reach;
  const centre = bounds.map(([low, high]) => (holdsOrigin ? 0 : step * Math.round((low + high) / 2 / step)));
  return { centre, step, factor: (0.47 * gain * Math.min(width, height)) / half };
}

/**
 * @param {Scene} scene
 * @returns {Margins}
 */
export function drawPath(scene) {
  const { context, width, height, ratio, theme, history, lanes } = scene;
  const [first, second = first] = lanes;
  const points = Array.from(scene.slots, (slot) =>
    [first, second].map((lane) => history.value(lane.series, slot)),
  );
  const { centre, step, factor } = frame(scene, points);
  /** @type {(point: number[]) => [number, number]} */
  const place = ([x, y]) => [width / 2 + (x - centre[0]) * factor, height / 2 - (y - centre[1]) * factor];
  const [across, down] = [width, height].map((size, axis) => {
    const count = Math.floor(size / 2 / (step * factor));
    return range(2 * count + 1).map((index) => {
      const value = (Math.round(centre[axis] / step) + index - count) * step;
      return { position: place([value, value])[axis] / size, text: short(value, 6) };
    });
  });

  context.fillStyle = theme.colour("plot");
  context.fillRect(0, 0, width, height);
  context.fillStyle = theme.colour("grid");
  for (const tick of across) context.fillRect(Math.round(tick.position * width), 0, 1, height);
  for (const tick of down) context.fillRect(0, Math.round(tick.position * height), width, 1);
  context.fillStyle = theme.colour("text");
  context.fillText(`→ ${first.label}     ↑ ${second.label}`, 10 * ratio, 16 * ratio);

  context.strokeStyle = context.fillStyle = theme.colour("accent");
  context.lineWidth = 2.5 * ratio;
  context.lineJoin = "round";
  for (let fade = 0; fade < FADES; fade++) {
    const [from, to] = [fade, fade + 1].map((part) => Math.floor((part * points.length) / FADES));
    context.globalAlpha = ((fade + 1) / FADES) ** 1.5;
    context.beginPath();
    for (const point of points.slice(from, to + 1)) context.lineTo(...place(point));
    context.stroke();
  }
  context.beginPath();
  context.arc(...place(points.at(-1) ?? []), 7 * ratio, 0, 2 * Math.PI);
  context.fill();
  return { across, down };
}

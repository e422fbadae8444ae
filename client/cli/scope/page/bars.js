// Draws the latest value of each series as a bar, with the greatest in full colour.
/** @import {Margins, Scene} from "./scene.js" */
import { range, roundUp, short } from "./numbers.js";

const THICKEST_BAR = 56;

/**
 * @param {Scene} scene
 * @returns {Margins}
 */
export function drawBars({ context, width, height, ratio, theme, history, lanes, slots, gain }) {
  let [least, most] = [0, 0];
  for (const { series } of lanes)
    for (const slot of slots) {
      const value = history.value(series, slot) || 0;
      [least, most] = [Math.min(least, value), Math.max(most, value)];
    }
  const areProbabilities = least === 0 && most > 0.1 && most <= 1;
  const high = (areProbabilities ? 1 : roundUp(Math.max(most, -least) || 1)) / gain;
  const low = least < 0 ? -high : 0;
  /** @param {number} value */
  const place = (value) => (0.01 + (0.93 * (value - low)) / (high - low)) * width;
  const ticks = range(11).map((index) => ((10 - index) * low + index * high) / 10);

  context.fillStyle = theme.colour("plot");
  context.fillRect(0, 0, width, height);
  context.fillStyle = theme.colour("grid");
  for (const tick of ticks) context.fillRect(Math.round(place(tick)), 0, 1, height);

  const values = lanes.map(({ series }) => history.value(series, slots[slots.length - 1]));
  const greatest = Math.max(...values.filter(Number.isFinite));
  const pitch = height / lanes.length;
  const thickness = Math.min(0.7 * pitch, THICKEST_BAR * ratio);
  values.forEach((value, index) => {
    const middle = (index + 0.5) * pitch;
    context.fillStyle = lanes[index].colour;
    context.globalAlpha = value === greatest ? 1 : 0.45;
    context.fillRect(place(0), middle - thickness / 2, place(value) - place(0), thickness);
    context.globalAlpha = 1;
    context.fillStyle = theme.colour("text");
    if (pitch >= 12 * ratio)
      context.fillText(short(value), place(Math.max(0, value || 0)) + 8 * ratio, middle);
  });
  return { across: ticks.map((tick) => ({ position: place(tick) / width, text: short(tick) })) };
}

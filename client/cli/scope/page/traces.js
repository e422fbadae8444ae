// Draws stacked traces. It sets the pixels itself, a vertical run for each column, which is many times faster
// than stroking paths where there is no GPU.
/** @import {Lane, Margins, Scene} from "./scene.js" */
import { roundUp, short } from "./numbers.js";
import { blend, pixelOf } from "./theme.js";

/** How many lanes' heights a trace may reach from its centre. */
const REACH = 1.5;
const SHORTEST_SCALE_BAR = 22;

// A lane's extremes in each column of pixels: NaN if they are not finite, and crossed if there are none.
let lows = new Float64Array();
let highs = new Float64Array();

/**
 * Stripes and grid lines, for the views that have lanes.
 * @param {Scene} scene
 */
export function paintBackground({ pixels, width, height, lanes, theme, gridColumns }) {
  const shades = [pixelOf(theme.colour("plot")), pixelOf(theme.colour("stripe"))];
  const grid = pixelOf(theme.colour("grid"));
  const hasStripes = height / lanes.length >= 6;
  for (let y = 0; y < height; y++) {
    const lane = lanes[Math.floor(((y + 0.5) / height) * lanes.length)];
    const shade = shades[hasStripes && lane ? lane.series % 2 : 0];
    const tinted = lane?.flag ? blend(shade, pixelOf(theme.colour(lane.flag)), 0.13) : shade;
    pixels.fill(tinted, y * width, (y + 1) * width);
    for (const x of gridColumns) pixels[y * width + x] = grid;
  }
}

/**
 * Fills `lows` and `highs`. Rows that are wider than a pixel are joined by lines, but never across a gap.
 * @param {Scene} scene
 * @param {number} series
 */
function gatherColumns({ history, slots, starts, ends, width }, series) {
  const pairs = history.pairsOf(series);
  lows.fill(Number.POSITIVE_INFINITY);
  highs.fill(Number.NEGATIVE_INFINITY);
  for (let row = 0; row < slots.length; row++) {
    const low = pairs[2 * slots[row]];
    const high = pairs[2 * slots[row] + 1];
    if (low > high) continue;
    const start = starts[row];
    const next = 2 * slots[Math.min(row + 1, slots.length - 1)];
    const isJoined = starts[row + 1] - start <= 2 * (ends[row] - start) || ends[row] === start;
    const slopes = isJoined && starts[row + 1] - start > 1 && pairs[next] <= pairs[next + 1];
    const stop = slopes ? starts[row + 1] : Number.isNaN(low) ? ends[row] : start;
    const lowSlope = slopes ? (pairs[next] - low) / (stop - start) : 0;
    const highSlope = slopes ? (pairs[next + 1] - high) / (stop - start) : 0;
    const last = Math.min(width - 1, Math.max(Math.floor(start), Math.floor(stop) - 1));
    for (let x = Math.max(0, Math.floor(start)); x <= last; x++) {
      const along = Math.max(0, x - start);
      lows[x] = Math.min(lows[x], low + along * lowSlope);
      highs[x] = Math.max(highs[x], high + along * highSlope);
    }
  }
}

/**
 * Paints a column from `top` to `bottom`, whose end pixels count by the share that it covers.
 * @type {(scene: Scene, x: number, top: number, bottom: number, colour: number) => void}
 */
function paintRun({ pixels, width, height }, x, top, bottom, colour) {
  const from = Math.max(0, top);
  const to = Math.min(height, bottom);
  if (!(from < to)) return;
  const first = from | 0;
  const last = (Math.ceil(to) | 0) - 1;
  const end = last * width + x;
  let at = first * width + x;
  pixels[at] = blend(pixels[at], colour, Math.min(to, first + 1) - from);
  if (at === end) return;
  for (at += width; at < end; at += width) pixels[at] = colour;
  pixels[end] = blend(pixels[end], colour, to - last);
}

/**
 * @param {Scene} scene
 * @param {Lane} lane
 * @param {number} middle its height on the canvas
 * @param {number} pitch from one lane to the next
 */
function paintLane(scene, lane, middle, pitch) {
  const colour = pixelOf(lane.colour);
  const alarm = blend(pixelOf(scene.theme.colour("plot")), pixelOf(scene.theme.colour("non-finite")), 0.55);
  const centre = scene.survey.centres[lane.series] || 0;
  const factor = (pitch * scene.gain) / scene.survey.scale;
  const reach = REACH * pitch;
  const halfLine = 0.55 * scene.ratio;
  for (let x = 0; x < scene.width; x++) {
    let low = lows[x];
    let high = highs[x];
    if (Number.isNaN(low)) paintRun(scene, x, middle - pitch / 2, middle + pitch / 2, alarm);
    if (!(low <= high)) continue;
    // It goes half-way to meet each neighbour. One that has no values fails both tests.
    for (let beside = Math.max(0, x - 1); beside <= x + 1 && beside < scene.width; beside++) {
      if (!(lows[beside] <= highs[beside])) continue;
      if (highs[beside] < lows[x]) low = Math.min(low, (lows[x] + highs[beside]) / 2);
      if (lows[beside] > highs[x]) high = Math.max(high, (highs[x] + lows[beside]) / 2);
    }
    const top = middle - Math.max(-reach, Math.min(reach, (high - centre) * factor));
    const bottom = middle - Math.max(-reach, Math.min(reach, (low - centre) * factor));
    paintRun(scene, x, top - halfLine, bottom + halfLine, colour);
  }
}

/**
 * @param {Scene} scene
 * @returns {Margins}
 */
export function drawTraces(scene) {
  if (lows.length !== scene.width)
    [lows, highs] = [new Float64Array(scene.width), new Float64Array(scene.width)];
  const pitch = scene.height / scene.lanes.length;
  paintBackground(scene);
  scene.lanes.forEach((lane, index) => {
    gatherColumns(scene, lane.series);
    paintLane(scene, lane, (index + 0.5) * pitch, pitch);
  });
  scene.context.putImageData(scene.image, 0, 0);

  const valuesInHeight = (scene.lanes.length * scene.survey.scale) / scene.gain;
  const bar = roundUp((valuesInHeight * SHORTEST_SCALE_BAR * scene.ratio) / scene.height);
  const from = 0.99 - bar / valuesInHeight;
  return { legend: { from, to: 0.99, ticks: [{ position: (from + 0.99) / 2, text: short(bar) }] } };
}

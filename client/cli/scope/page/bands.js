// Draws the views in which each series is a band of colours: the heat map and the raster.
/** @import {Heat, Lane, Margins, Scene} from "./scene.js" */
import { clamp, range, short } from "./numbers.js";
import { blend, pixelOf } from "./theme.js";
import { paintBackground } from "./traces.js";

// A column's level is one of these, or a colour between them.
const NOTHING = 0;
const NOT_FINITE = 255;

/** From cold to hot. They grow steadily lighter, and leave red for what is not finite. */
const STOPS = ["#0a0a23", "#2b1f6b", "#2c4f8f", "#1f8091", "#27ab7e", "#82d04f", "#f7ea3c"];
const PALETTE = Int32Array.from(range(NOT_FINITE), (level) => {
  const along = (level / NOT_FINITE) * (STOPS.length - 1);
  return blend(pixelOf(STOPS[Math.floor(along)]), pixelOf(STOPS[Math.floor(along) + 1]), along % 1);
});

/** @type {Record<"value" | "swing" | "decibels", Heat>} */
export const HEATS = {
  value: { of: (low, high) => (low + high) / 2, text: short, title: "" },
  swing: { of: (low, high) => high - low, text: short, title: "peak to peak" },
  decibels: { of: (_, high) => 10 * Math.log10(high), text: (heat) => `${short(heat, 2)} dB`, title: "" },
};

/**
 * Gives each band's level in every column. Where rows share a column, or lanes a line, the highest counts.
 * @param {Scene} scene
 * @param {(low: number, high: number) => number} levelOf
 * @param {(levels: Uint8Array, top: number, bottom: number, lane: Lane) => void} paint
 */
function eachBand({ history, slots, starts, ends, lanes, width, height }, levelOf, paint) {
  const levels = new Uint8Array(width);
  const count = Math.min(lanes.length, height);
  const firsts = Int32Array.from(starts, (start) => clamp(Math.floor(start), 0, width));
  const stops = Int32Array.from(ends, (end, row) => {
    const stop = end > starts[row] ? end : (starts[row + 1] ?? width);
    return clamp(Math.max(Math.floor(stop + 1e-3), Math.floor(starts[row]) + 1), 0, width);
  });
  for (let band = 0; band < count; band++) {
    const members = lanes.slice(
      Math.floor((band * lanes.length) / count),
      Math.floor(((band + 1) * lanes.length) / count),
    );
    levels.fill(NOTHING);
    for (const lane of members) {
      const pairs = history.pairsOf(lane.series);
      for (let row = 0; row < slots.length; row++) {
        const low = pairs[2 * slots[row]];
        const high = pairs[2 * slots[row] + 1];
        const level = low <= high ? levelOf(low, high) : low > high ? NOTHING : NOT_FINITE;
        for (let x = firsts[row]; x < stops[row]; x++) if (level > levels[x]) levels[x] = level;
      }
    }
    paint(levels, Math.round((band * height) / count), Math.round(((band + 1) * height) / count), members[0]);
  }
}

/**
 * @param {Scene} scene
 * @returns {Margins}
 */
export function drawHeat(scene) {
  const { pixels, width, survey, heat, theme } = scene;
  const coldest = survey.low;
  const hottest = coldest + (survey.high - coldest) / scene.gain;
  const factor = (NOT_FINITE - 2) / (hottest - coldest);
  const colours = Int32Array.of(
    pixelOf(theme.colour("plot")),
    ...PALETTE.subarray(1),
    pixelOf(theme.colour("non-finite")),
  );
  eachBand(
    scene,
    (low, high) => 1 + (clamp((heat.of(low, high) - coldest) * factor, 0, NOT_FINITE - 2) | 0),
    (levels, top, bottom) => {
      for (let x = 0; x < width; x++) pixels[top * width + x] = colours[levels[x]];
      for (let y = top + 1; y < bottom; y++) pixels.copyWithin(y * width, top * width, (top + 1) * width);
    },
  );
  scene.context.putImageData(scene.image, 0, 0);
  if (Number.isNaN(coldest)) return {};
  const ticks = [0, 0.5, 1].map((share) => ({
    position: 0.98 - 0.96 * share,
    text: heat.text(coldest + share * (hottest - coldest)),
  }));
  return { legend: { from: 0.02, to: 0.98, gradient: `linear-gradient(to top, ${STOPS.join()})`, ticks } };
}

/**
 * @param {Scene} scene
 * @returns {Margins}
 */
export function drawRaster(scene) {
  const { pixels, width } = scene;
  const alarm = pixelOf(scene.theme.colour("non-finite"));
  paintBackground(scene);
  eachBand(
    scene,
    (low, high) => (low === 0 && high === 0 ? NOTHING : 1),
    (levels, top, bottom, lane) => {
      const colour = pixelOf(lane.colour);
      const margin = Math.floor((bottom - top) / 6);
      for (let x = 0; x < width; x++)
        for (let y = top + margin; levels[x] !== NOTHING && y < bottom - margin; y++)
          pixels[y * width + x] = levels[x] === NOT_FINITE ? alarm : colour;
    },
  );
  scene.context.putImageData(scene.image, 0, 0);
  return {};
}

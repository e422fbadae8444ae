// Fills in what stands around the plot: the labels, the axis, the legend and the flags of channels.
/** @import {Lane, Legend, Tick} from "./scene.js" */
import { byId, element, fill } from "./dom.js";

const LABEL_HEIGHT = 8;
const SPARSE_LABEL_HEIGHT = 26;
const MOST_NAMED_IN_FLAG = 4;

/** @param {number} share */
const percent = (share) => `${100 * share}%`;

/**
 * If there is no room for all labels, those of flagged channels come first.
 * @param {Lane[]} lanes
 * @param {number} height of the plot, in CSS pixels
 */
export function showLabels(lanes, height) {
  const pitch = height / lanes.length;
  const every = pitch >= LABEL_HEIGHT ? 1 : 2 ** Math.ceil(Math.log2(SPARSE_LABEL_HEIGHT / pitch));
  const placed = lanes.map((lane, index) => ({ ...lane, index }));
  const candidates = [
    ...placed.filter((lane) => lane.flag),
    ...placed.filter((lane) => lane.series % every === 0),
  ];
  const room = every === 1 ? 1 : (1.5 * LABEL_HEIGHT) / pitch;
  /** @type {typeof placed} */
  const shown = [];
  for (const lane of candidates)
    if (shown.every(({ index }) => Math.abs(index - lane.index) >= room)) shown.push(lane);
  shown.sort((a, b) => a.index - b.index);
  const fontSize = every === 1 && pitch < 11 ? `${Math.floor(pitch)}px` : "";
  fill(byId("labels"), { shown, fontSize, count: lanes.length }, () =>
    shown.map(({ label, colour, flag, index }) => {
      const made = element("span", label, {
        top: percent((index + 0.5) / lanes.length),
        color: colour,
        fontSize,
      });
      if (flag) made.title = flag;
      return made;
    }),
  );
}

/** @param {Tick[]} ticks */
export function showTicksDown(ticks) {
  fill(byId("labels"), ticks, () =>
    ticks.map(({ position, text }) =>
      element("span", text, { top: percent(position), color: "var(--muted)" }),
    ),
  );
}

/** @param {Tick[]} ticks */
export function showTicksAcross(ticks) {
  fill(byId("axis"), ticks, () =>
    ticks.map(({ position, text }) => element("span", text, { left: percent(position) })),
  );
}

/** @param {Legend | undefined} legend */
export function showLegend(legend) {
  fill(byId("legend"), legend ?? null, () => {
    if (!legend) return [];
    const { from, to, gradient, ticks } = legend;
    const bar = element("div", "", { top: percent(from), height: percent(to - from), background: gradient });
    bar.classList.toggle("scale", !gradient);
    return [bar, ...ticks.map(({ position, text }) => element("span", text, { top: percent(position) }))];
  });
}

/**
 * Names the flagged channels, also those that are out of sight.
 * @param {Record<string, string[]>} labelsByFlag
 */
export function showFlags(labelsByFlag) {
  const chips = Object.entries(labelsByFlag).flatMap(([flag, labels]) => {
    const others = labels.length - MOST_NAMED_IN_FLAG;
    const text = `${flag}: ${labels.slice(0, MOST_NAMED_IN_FLAG).join(", ")}${others > 0 ? ` and ${others} more` : ""}`;
    return labels.length ? [{ flag, text }] : [];
  });
  fill(byId("flags"), chips, () =>
    chips.map(({ flag, text }) => element("span", text, { color: `var(--${flag})` })),
  );
}

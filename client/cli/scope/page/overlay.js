// Draws marks over a plot of time: a line for each, and its sentence where there is room. Notices are only listed.
/** @import {Mark} from "./marks.js" */
/** @import {Scene} from "./scene.js" */

const TAG_HEIGHT = 18;
const TAG_PADDING = 6;
const LONGEST_TAG = 90;

/** Each kind has its own line of tags, counted from the top or, if negative, from the bottom. */
const TAG_LINES = { reset: 0, gap: 1, trigger: -1 };

/**
 * @param {Scene} scene
 * @param {Mark[]} marks oldest first
 * @param {(position: number) => number} columnOf
 */
export function drawMarks({ context, width, height, ratio, theme }, marks, columnOf) {
  const placed = marks
    .flatMap(({ kind, sentence, position }) =>
      kind === "notice" ? [] : { kind, sentence, x: Math.floor(columnOf(position)) },
    )
    .filter(({ x }) => x >= 0 && x < width);
  for (const { kind, x } of placed) {
    context.fillStyle = theme.colour(kind);
    context.fillRect(x, 0, Math.round(kind === "trigger" ? ratio : 2 * ratio), height);
  }
  const [tagHeight, padding] = [TAG_HEIGHT * ratio, TAG_PADDING * ratio];
  const freeFrom = { reset: 0, gap: 0, trigger: 0 };
  for (const { kind, sentence, x } of placed) {
    if (x < freeFrom[kind]) continue;
    const text = sentence.length > LONGEST_TAG ? `${sentence.slice(0, LONGEST_TAG)}…` : sentence;
    const tagWidth = context.measureText(text).width + 2 * padding;
    const left = Math.max(freeFrom[kind], Math.min(x, width - tagWidth));
    const top = TAG_LINES[kind] < 0 ? height - tagHeight : TAG_LINES[kind] * (tagHeight + ratio);
    freeFrom[kind] = left + tagWidth + ratio;
    context.fillStyle = theme.colour(kind);
    context.fillRect(left, top, tagWidth, tagHeight);
    context.fillStyle = theme.colour("plot");
    context.fillText(text, left + padding, top + tagHeight / 2);
  }
}

// Resets, gaps, triggers and notices: their sentences, and the list of the latest.
/** @import {Happening} from "./link.js" */
import { byId, element } from "./dom.js";
import { quantity } from "./numbers.js";

/**
 * @typedef {object} Mark
 * @property {"reset" | "gap" | "trigger" | "notice"} kind
 * @property {string} sentence
 * @property {number | null} time on the session's clock
 * @property {number} position on the plot's, which never runs backward
 */

const MOST_MARKS = 500;
const MOST_LISTED = 100;

/**
 * The kind and the sentence of a happening's mark, if it has one.
 * @param {Happening} happening
 * @returns {[Mark["kind"], string] | undefined}
 */
export function wording(happening) {
  switch (happening.kind) {
    case "reset": {
      const { stage, others, reason, detail } = happening;
      const who = others ? `${stage} and ${others} more` : stage;
      return reason === "first" ? undefined : ["reset", `${who} started afresh: ${detail || reason}`];
    }
    case "remap":
      return [
        "reset",
        `${happening.stage} followed its channels: ${happening.added} added, ${happening.removed} removed`,
      ];
    case "gap": {
      const direction = happening.seconds > 0 ? "ahead" : "back";
      return ["gap", `The signal jumped ${direction} by ${quantity(Math.abs(happening.seconds), "s")}`];
    }
    case "dropped":
      return ["gap", `This page fell behind and skipped ${happening.count} chunks; the session lost none`];
    case "stalled":
      return ["gap", "This page stood still, and skipped what came meanwhile; the session lost nothing"];
    case "trigger": {
      const { value } = happening;
      return ["trigger", typeof value === "string" ? value : JSON.stringify(value ?? undefined) || "trigger"];
    }
    case "notice":
      return ["notice", happening.stage ? `${happening.stage}: ${happening.message}` : happening.message];
    case "end":
      return ["notice", `The session ended: it was ${happening.why}`];
    default:
      return undefined;
  }
}

export class Marks {
  /** @type {Mark[]} oldest first */
  all = [];
  /** @type {Mark[]} */
  #unlisted = [];

  /**
   * Two subscriptions may bring the same mark, which counts once.
   * @param {Mark} mark
   */
  add(mark) {
    if (this.all.some((old) => old.position === mark.position && old.sentence === mark.sentence)) return;
    if (this.all.push(mark) > MOST_MARKS) this.all.shift();
    if (this.#unlisted.push(mark) > MOST_LISTED) this.#unlisted.shift();
  }

  /** Adds the new ones to the top of the page's list. */
  list() {
    const log = byId("log");
    for (const { kind, sentence, time } of this.#unlisted.splice(0)) {
      const line = element("li");
      line.append(
        element("time", time === null ? "" : `${time.toFixed(3)} s`),
        element("b", kind, { color: `var(--${kind})` }),
        element("span", sentence),
      );
      log.prepend(line);
      log.children[MOST_LISTED]?.remove();
    }
  }
}

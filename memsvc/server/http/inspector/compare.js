// Two texts, each with the words marked that the other lacks at that place.

import { el } from "./dom.js";

const WORDS = new Intl.Segmenter("en", { granularity: "word" });
const IDLE = /^[\s.,;]+$/;
const MOST_CELLS = 4e6; // of the table below; past that, a word counts as shared wherever it stands
const CONTEXT = 200; // characters that are kept at each end of a long stretch without a difference

export function compared(one, other) {
  const pieces = [one, other].map((text) => [...WORDS.segment(text)].filter(({ segment }) => !IDLE.test(segment)));
  const [a, b] = pieces.map((each) => each.map(({ segment }) => segment.toLowerCase()));
  const shared = a.length * b.length > MOST_CELLS ? [among(a, b), among(b, a)] : commonSubsequence(a, b);
  return [one, other].map((text, side) => marked(text, pieces[side].filter((_, at) => !shared[side][at])));
}

function among(words, others) {
  const known = new Set(others);
  return words.map((word) => known.has(word));
}

// For each list, which of its words are in a longest common subsequence.
function commonSubsequence(a, b) {
  const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      longest[i][j] = a[i] === b[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  const shared = [[], []];
  for (let i = 0, j = 0; i < a.length && j < b.length; ) {
    if (a[i] === b[j]) shared[0][i++] = shared[1][j++] = true;
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
  return shared;
}

// Words that follow each other share one mark.
function marked(text, differing) {
  const nodes = [];
  let end = 0;
  for (const { index, segment } of differing) {
    const between = text.slice(end, index);
    if (nodes.length && (!between || IDLE.test(between))) nodes.at(-1).append(between + segment);
    else nodes.push(abridged(between), el("mark", {}, segment));
    end = index + segment.length;
  }
  return [...nodes, abridged(text.slice(end))];
}

function abridged(text) {
  const all = [...text];
  return all.length > 3 * CONTEXT ? `${all.slice(0, CONTEXT).join("")} […] ${all.slice(-CONTEXT).join("")}` : text;
}

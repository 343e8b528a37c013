// The program after each pass, rebuilt from the edits that the page stores.

class PassHistory {
  /** `rowOf` gives the row that a number in an edit stands for. */
  constructor(steps, rowOf) {
    this.steps = steps;
    this.rowOf = rowOf;
    this.listings = [];
    steps.forEach((step, index) => (step.nodes ??= steps[index - 1].nodes));
  }

  listing(index) {
    for (let next = this.listings.length; next <= index; next++) {
      const entries = applyEdits(this.listings[next - 1] ?? [], this.steps[next].edits);
      this.listings.push(entries.filter(({ marks }) => marks !== "removed").map(({ number }) => number));
    }
    return this.listings[index] ?? [];
  }

  /** A pass that changes the form rewrites every line, so there is nothing to compare with. */
  isComparable(index) {
    return this.steps[index - 1]?.form === this.steps[index].form;
  }

  /** The rows after a step, with those that it removed if `withChanges`. */
  rows(index, withChanges) {
    const step = this.steps[index];
    let entries = this.listing(index).map((number) => ({ number }));
    if (withChanges && this.isComparable(index)) {
      entries = findMoves(applyEdits(this.listing(index - 1), step.edits));
    }
    let position = 0;
    return entries.map(({ number, marks = "" }) => {
      const varies = marks !== "removed" && hasBit(step.divergent, position++);
      const { kind, text, place, opcode, line } = this.rowOf(number);
      return { kind, text, place, opcode, line, varies, change: marks };
    });
  }
}

/** `bits` is in hexadecimal, lowest digit first. */
function hasBit(bits, position) {
  return Boolean((parseInt(bits[position >> 2] ?? "0", 16) >> (position & 3)) & 1);
}

function applyEdits(old, edits) {
  const entries = [];
  const copy = (numbers, marks) => numbers.forEach((number) => entries.push({ number, marks }));
  let at = 0;
  for (const [keep, drop, add] of edits) {
    copy(old.slice(at, at + keep), "");
    copy(old.slice(at + keep, at + keep + drop), "removed");
    copy(add, "added");
    at += keep + drop;
  }
  copy(old.slice(at), "");
  return entries;
}

/** A line that is removed here and added there is shown once, as moved. */
function findMoves(entries) {
  const removed = new Map();
  for (const entry of entries.filter(({ marks }) => marks === "removed")) {
    if (!removed.has(entry.number)) removed.set(entry.number, []);
    removed.get(entry.number).push(entry);
  }
  for (const entry of entries.filter(({ marks }) => marks === "added")) {
    const origin = removed.get(entry.number)?.pop();
    if (origin) [origin.marks, entry.marks] = ["gone", "moved"];
  }
  return entries.filter(({ marks }) => marks !== "gone");
}

// The packets of VLIW code, a column for each slot, between the clauses and fetches.

const SLOT_NAMES = "xyzwt";

class PacketChart extends Listing {
  /** An entry of `chart` is the index of one of `rows`, or such an index or null for each slot. */
  constructor(box, marksOf, chart, rows) {
    super(box, marksOf, packetElement);
    let packets = 0;
    const cell = (index) => (index === null ? null : rows[index]);
    this.show(
      chart.map((entry) => {
        if (!Array.isArray(entry)) return { ...rows[entry], live: undefined, text: rows[entry].opcode, whole: rows[entry] };
        const cells = entry.map(cell);
        return { cells, number: packets++, text: "", place: NOWHERE };
      }),
    );
    this.sheet.style.width = "100%";
  }

  mark() {
    super.mark();
    [...this.window.children].forEach((made, offset) => {
      const cells = this.rows[this.first + offset].cells ?? [];
      made.querySelectorAll(".slot").forEach((slot, at) => {
        slot.className = `slot ${cells[at] ? `filled ${this.marksOf(cells[at])}` : ""}`;
      });
    });
  }

  /** Calls `handler` with the row of the final code that is under the pointer. */
  on(type, handler) {
    super.on(type, (row, index, event) => {
      const slot = event.target.closest(".slot");
      const found = slot ? row.cells[Number(slot.dataset.at)] : row.whole;
      if (found) handler(found, index, event);
    });
  }

  revealNext(test, fromTop = false) {
    super.revealNext((row) => (row.cells ?? [row.whole]).some((cell) => cell && test(cell)), fromTop);
  }
}

function packetElement(row) {
  const made = element("div");
  made.append(element("span", "number", row.number ?? ""));
  if (!row.cells) made.append(element("span", row.whole.text.startsWith("    ") ? "fetch" : "clause", row.text));
  for (const [at, cell] of (row.cells ?? []).entries()) {
    const slot = made.appendChild(element("span", "slot", cell?.opcode ?? ""));
    slot.dataset.at = at;
    slot.title = cell?.text.trim() ?? `${SLOT_NAMES[at]}: empty`;
    if (cell && cell.place !== NOWHERE) slot.style.setProperty("--fill", `hsl(${hueOf(cell)} 75% 55% / 0.3)`);
  }
  return made;
}
